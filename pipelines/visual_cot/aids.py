"""What the passes may use beside the model."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from ...models.detectors import Detector
from ...models.quoter import Quote
from ..events import Notice
from ..grounding.learned.shortlists import Shortlist
from ..meanings import Meanings
from ..pages.decoder import Page
from ..pages.readers import PageReader


@dataclass(frozen=True)
class Aids:
    """Without a reader nothing is grounded. Each model is loaded when it is first asked for."""

    pages: Sequence[Page] = ()  # that the conversation's pictures show, in their order
    reader: PageReader | None = None
    detector: Callable[[], Awaitable[Detector]] | None = None
    meanings: Meanings | None = None
    quote: Callable[[str, str], Awaitable[Quote | Notice | None]] | None = None
    shortlist: Shortlist | None = None  # of the whole file, if its page was chosen by a lesson
    passages: Sequence[str] = ()  # that a search of the file found on the page, best first
    in_file: Collection[str] = ()  # the question's words that it found, on whichever page


NO_AIDS = Aids()
