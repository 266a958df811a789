"""What annotating a row comes to."""

from dataclasses import dataclass
from enum import StrEnum

from ...boxes import Box
from ...datasets import Draft


class Reason(StrEnum):
    """Why a row is dropped. docs/annotating.md explains each."""

    NO_TEXT = "no_text"
    NOT_FOUND = "not_found"
    AMBIGUOUS = "ambiguous"
    NOT_QUOTED = "not_quoted"
    TOO_LONG = "too_long"
    NO_OBJECT = "no_object"
    NO_QUESTION = "no_question"
    GIVES_ANSWER_AWAY = "gives_answer_away"
    ERROR = "error"


@dataclass(frozen=True)
class Doubt:
    reason: Reason
    detail: str


@dataclass(frozen=True)
class Outcome:
    row: Draft  # as it is to be written
    doubt: Doubt | None = None  # then it is dropped
    is_written: bool = False  # whether the writer made the question
    thought_missing: str | None = None  # why reasoning steps that were due are not there
    # For a question that came with a box: that box, and what was found without looking at it.
    given: Box | None = None
    found: Box | None = None
