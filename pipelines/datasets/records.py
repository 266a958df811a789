"""What the readers yield, whatever the file's layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..boxes import Box


@dataclass(frozen=True, kw_only=True)
class Question:
    """A question about an image, or a referring expression, with its answers, its box or both."""

    id: str  # "file:row", unique in the data and the same on every reading
    source: str  # the data set, such as "docvqa"; the file's stem where the row names none
    file: str  # relative to the data folder
    line: int
    image: Path
    text: str
    answers: tuple[str, ...] = ()  # the main one first; repeats stay, as VQA accuracy counts them
    box: Box | None = None
    thought: str | None = None
    full_answer: str | None = None  # the answer as a sentence, which is not scored
    page: int | None = None  # of a PDF or TIFF, from 1
    kind: Literal["question", "expression"] = "question"
    is_absent: bool = False  # the image lacks what is asked for, so it has no answers and no box
    is_searched: bool = False  # it is about the whole of a file of many pages
    evidence_page: int | None = None  # where a search should find the answer

    @property
    def wants_answer(self) -> bool:
        """Referring expressions, and questions with a box alone, are only located."""
        return self.kind == "question" and bool(self.answers)

    @property
    def is_asked(self) -> bool:
        """Whether its reply can be scored: against its answers, or as one to withhold."""
        return self.kind == "question" and (bool(self.answers) or self.is_absent)


@dataclass(frozen=True, kw_only=True)
class LabelledFile:
    """A file, or one page of it, with the data that extraction should give."""

    id: str  # these three are as a question's
    file: str
    line: int
    image: Path
    page: int | None = None
    data: Any  # an object or a list. None is for what the file lacks; a missing key is unlabelled.


@dataclass(frozen=True)
class Thing:
    """An object of a scene graph."""

    id: str
    name: str
    box: Box
    attributes: tuple[str, ...] = ()
    relations: tuple[tuple[str, str], ...] = ()  # such as ("left of", another's id)


@dataclass(frozen=True)
class Operation:
    """A step of a GQA question's program, such as `relate: desk,to the left of,s (1234)`."""

    name: str
    argument: str
    dependencies: tuple[int, ...] = ()  # earlier steps, from 0


@dataclass(frozen=True, kw_only=True)
class Draft(Question):
    """A row on its way to being a question. Where `text` is empty, even that is to be written."""

    size: tuple[int, int]  # of the upright image
    captions: tuple[str, ...] = ()
    scene: tuple[Thing, ...] = ()
    program: tuple[Operation, ...] = ()
    split: str | None = None
    model_labelled: tuple[tuple[str, str], ...] = ()  # a field, and the model that made it


@dataclass(frozen=True)
class StoryStep:
    text: str  # empty only beside an image
    image: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Story:
    """A story or a how-to, of two steps or more."""

    id: str  # the file's own, else its row; after "file:" where the data holds several files
    file: str
    line: int
    steps: tuple[StoryStep, ...]
    title: str | None = None
    kind: Literal["story", "instructions"] | None = None


@dataclass(frozen=True)
class Problem:
    """Stands in for a row that can't be used."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.message}"
