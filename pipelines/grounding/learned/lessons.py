"""What was learned for one question or field, and the file that holds it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from ..shapes import Kind
from .spellings import Spellings
from .stretches import Form

# The names of features are part of the format: one that is stored must keep its meaning.
FORMAT = 1
LESSONS_FILE = "lessons.json"


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesson:
    wording: str  # the question, or a field's name in plain words
    kind: Kind | None = None  # that most of its answers look like
    labels: tuple[str, ...] = ()  # that several of its answers were printed with, commonest first
    vocabulary: tuple[str, ...] = ()  # the words that several of its examples' pages have
    landmarks: tuple[str, ...] = ()  # those that tell its answers' pages from their files' others
    absence: float = 0  # the share of its examples that have no answer
    form: Form = field(default_factory=Form)
    rank: dict[str, float] = field(default_factory=dict)  # of a page's spans, by their traits
    join: dict[str, float] = field(default_factory=dict)  # of the best, once the model has read
    right: dict[str, float] = field(default_factory=dict)  # the log-odds that the winner is right
    verified_from: float = 1
    known: tuple[str, ...] = ()  # its answers that are words, as the user spelled them
    respells: bool = False  # whether those stand in for what OCR nearly read

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.known)

    @property
    def query(self) -> str:
        """What finds its pages in a long file."""
        return " ".join([self.wording, *self.labels[:2], *self.landmarks])


_LESSONS = TypeAdapter(tuple[Lesson, ...])


def save_lessons(lessons: Sequence[Lesson], folder: Path) -> None:
    stored = {"format": FORMAT, "lessons": _LESSONS.dump_python(tuple(lessons), mode="json")}
    (folder / LESSONS_FILE).write_text(json.dumps(stored))


def load_lessons(folder: Path) -> tuple[Lesson, ...]:
    """Raises `ValueError` for a file that is damaged, or from a later version."""
    stored = json.loads((folder / LESSONS_FILE).read_bytes())
    if stored["format"] != FORMAT:
        raise ValueError(f"its lessons are in format {stored['format']}, not {FORMAT}")
    return _LESSONS.validate_python(stored["lessons"])
