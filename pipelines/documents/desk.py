"""What work on a whole file may use beside the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from ...models.detectors import Detector
from ...models.quoter import Quoter
from ...models.reranker import Reranker
from ..meanings import Meanings
from ..pages.decoder import Page
from ..pages.readers import PageReader
from ..visual_cot import Aids
from .search import Finder, Judges


@dataclass(frozen=True)
class Desk:
    """Each model is loaded when it is first asked for."""

    reader: PageReader
    meanings: Meanings
    detector: Callable[[], Awaitable[Detector]] | None = None
    reranker: Callable[[], Awaitable[Reranker]] | None = None
    quoter: Callable[[], Awaitable[Quoter]] | None = None

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.reader, self._judges)

    def aids(self, *pages: Page) -> Aids:
        return Aids(pages, self.reader, self.detector, self.meanings, self._judges.quote)

    @cached_property
    def _judges(self) -> Judges:
        return Judges(self.meanings, self.reranker, self.quoter)
