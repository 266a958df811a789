"""The request of a `calibrate` job."""

from typing import Literal

from pydantic import Field

from .jobs import DatasetRequest

MAX_QUESTIONS = 4000  # all their clues are in memory while the probe is fitted


class CalibrateRequest(DatasetRequest):
    kind: Literal["calibrate"]  # pyright: ignore[reportIncompatibleVariableOverride]
    model: str | None = None
    """The model to calibrate. By default the served one."""
    name: str | None = None
    """Of the new model. By default it is made from that model's."""
    limit: int | None = Field(None, ge=1, le=MAX_QUESTIONS)
    """The most questions. By default 1,000, on at most 250 images."""
    skip_bad: bool = True
    """Go on without the rows that can't be used."""
