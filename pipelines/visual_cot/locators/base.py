"""What a locator is, what it is asked, and what it finds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from PIL.Image import Image

from ....models.engine import Completion, Decoding, Message
from ....models.families import Family
from ....models.types import Size
from ...boxes import Box
from ...events import Notice
from ...grounding import Inquiry
from ...pages.words import NO_WORDS, Layout
from ...types import EvidenceSource
from ..conversation import Conversation
from ..dialects.dialect import BRIEF
from ..focus import Array
from ..marks import marks_in
from ..model import VisionModel
from ..run import Run

ABSENT = "no_match"  # the code of a locator's notice that the thing is not there
DRAFT_TOKENS = 16  # the start of an answer shows where it stands
DRAFT = Decoding(max_tokens=DRAFT_TOKENS, stop=("\n",))


@dataclass(frozen=True)
class Query:
    """A conversation with one picture. Its question may be a referring expression instead."""

    conversation: Conversation
    is_expression: bool = False
    layout: Layout = NO_WORDS  # the picture's words, where it was read
    inquiry: Inquiry | None = None  # the question, as it is put to those words
    box: Box | None = None  # the caller's

    @property
    def size(self) -> Size:
        return self.conversation.pictures[0].image.size

    @property
    def question(self) -> str:
        words = self.conversation.question
        return f"Where is {words}?" if self.is_expression else words

    @property
    def draft(self) -> list[Message]:
        """The turns that ask for a one-look answer."""
        return self.conversation.asking(BRIEF.format(question=self.question))

    def marks(self, family: Family) -> Array:
        """Of the view that the draft is written from."""
        return marks_in(self.conversation.pictures[0].view(family))

    def within(self, crop: Image) -> "Query":
        """The same, asked of a crop as if that were the image."""
        return Query(self.conversation.changing(0, image=crop), self.is_expression)


@dataclass(frozen=True)
class Found:
    box: Box
    raw: str | None = None
    thought: str | None = None
    context: Box | None = None  # what to show, where the box is too coarse to cut by
    weight: float = 1.0  # against the best place that was found
    draft: Completion | None = None  # the one-look answer, if locating wrote one
    score: float | None = None  # from 0 to 1, where the place is a match for a thing or for words
    source: EvidenceSource = "zoom"

    def moved(self, x: float, y: float) -> "Found":
        """From a crop's pixels to those of the image that it was cut from."""
        context = self.context and self.context.moved(x, y)
        return replace(self, box=self.box.moved(x, y), context=context)


@dataclass(frozen=True)
class Traits:
    """All that other code may ask about a locator."""

    looks_again: bool = False  # it has further places, and can be asked again of a crop
    reads_attention: bool = False  # by a coarse map of the one-look answer, its `Found.draft`
    writes_box: bool = False  # the model does, and `Found.raw` is what it wrote
    drafts: bool = False  # it asks the model for brief answers
    reasons: bool = False  # it can write reasoning steps on its way
    needs_words: bool = False  # the page is read first
    is_control: bool = False  # it shows what locating is worth; nobody serves it


@dataclass(frozen=True)
class Locator:
    name: str
    title: str  # its way, as a benchmark's report puts it
    find: Callable[[Run, Query], Awaitable[list[Found] | Notice]]  # best first, or why none
    traits: Traits = Traits()
    check: Callable[[VisionModel], None] = lambda model: None  # refuses a model that it can't use
