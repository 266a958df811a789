"""The request of a `calibrate` job."""

from typing import Literal

from pydantic import Field

from .common import Schema
from .jobs import DatasetRequest

MAX_QUESTIONS = 4000  # all their clues are in memory while the probe is fitted


class CalibrateRequest(DatasetRequest):
    """Learns a lesson for each topic: a question, or a field outside arrays. Boxes fit a locator.

    `result.model` is the new name, which is made even if nothing helped. `result.topics` has the
    first 100 topics, each with its `verdict`, its right answers `before` and `after`, the share
    that could go `unchecked` at 95% precision and their least confidence, `unchecked_from`, and
    five each of the labels that are `likely_mistakes` or `not_on_page`. topics.csv and
    labels-to-check.csv have them all, and failed.txt the files that were left out. With boxes,
    `held_out` has each locator's scores, `winner` the best, and `position_only` the scores of one
    constant box.
    """

    kind: Literal["calibrate"]  # pyright: ignore[reportIncompatibleVariableOverride]
    model: str | None = None
    """The model to calibrate. By default the served one. A calibrated one keeps its lessons, but
    for those of the same wording."""
    name: str | None = None
    """Of the new model. By default it is made from that model's."""
    limit: int | None = Field(None, ge=1, le=MAX_QUESTIONS)
    """The most questions or fields. By default those of 250 files, and at most 1,000 boxes."""
    skip_bad: bool = True
    """Go on without the rows that can't be used."""
    definition: Schema | None = Field(None, alias="schema")
    """For rows with fields: the JSON Schema that you extract. By default it is inferred."""
    trial_seconds: float | None = Field(None, ge=0)
    """The time for trying the base model. By default 1.5 for each file, and at least 30. The first
    file is always tried, earlier jobs' trials are free, and boxes are not counted."""
