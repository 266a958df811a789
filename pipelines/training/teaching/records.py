"""What teaching is given, and what it says of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...documents.extraction.nodes import Leaf, Scalar
from ...grounding.learned.lessons import Lesson
from ...grounding.readings import Said
from ...pages.readers import Reading
from ...types import Status

LEAST_FILES = 3  # that must print a question's answer, for it to be learned


@dataclass(frozen=True)
class Topic:
    """One question, or one field outside any array."""

    name: str  # the question, or the field's JSON Pointer
    leaf: Leaf | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Label:
    topic: Topic
    answers: tuple[Scalar, ...]  # any of them is right. None at all: the file has no answer.
    row: str  # where the user wrote it: "answers.csv, line 7"


@dataclass(frozen=True)
class Trial:
    """What the base model made of one topic in one file."""

    value: Scalar  # None, where it found none
    status: Status
    confidence: float
    readings: Mapping[str, Said]  # by reader


@dataclass(frozen=True)
class Paper:
    """One file, or one page that a row names."""

    name: str
    original: str  # which it shares with its copies
    pages: Mapping[int, Reading]  # by number; of a long file, those that matter
    last_page: int  # of those that it could have been searched on
    labels: Sequence[Label]
    trials: Mapping[str, Trial] = field(default_factory=dict)  # by topic's name, if it was tried


@dataclass(frozen=True)
class Tally:
    right: int
    of: int


@dataclass(frozen=True)
class Doubt:
    """A label that its file does not bear out."""

    row: str
    file: str
    given: str  # empty, if the label says that there is no answer
    printed: str | None = None  # what the file seems to say instead
    page: int | None = None


Verdict = Literal["learned", "no_better", "too_few", "not_printed"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Of one topic. Each file was scored by a lesson that had seen neither it nor its copies."""

    topic: Topic
    verdict: Verdict
    lesson: Lesson | None  # only if it was `learned`
    examples: int
    before: Tally  # the base model, on the files that it was tried on
    after: Tally | None = None  # on all files; None where nothing could be fitted
    after_where_tried: Tally | None = None  # on the files of `before`
    unchecked: float = 0  # the share of its answers that could go unchecked at 95% precision
    unchecked_from: float | None = None  # the least confidence among those
    not_on_page: tuple[Doubt, ...] = ()  # answers that were not found in their files' words
    likely_mistakes: tuple[Doubt, ...] = ()  # the likeliest first
