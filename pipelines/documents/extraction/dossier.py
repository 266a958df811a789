"""One document, as one extraction reads it."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from ....models.engine import Completion, Decoding, Message
from ....models.errors import InputError
from ...events import Notice, Progress
from ...pages.documents import Document
from ...pages.turns import Turn
from ...pages.words import Layout
from ...visual_cot.run import Run
from ...visual_cot.sheets import is_scene
from ..desk import Desk
from ..shortlisting import FEW_PAGES, LIKELY
from .folios import Folio
from .values import Conventions


class Dossier:
    def __init__(
        self, document: Document, desk: Desk, run: Run, instructions: Sequence[Message] = ()
    ) -> None:
        self.document, self.desk, self.run = document, desk, run
        self.instructions = instructions  # a caller's system messages
        self.numbers, self.meanings = document.numbers, desk.meanings
        self.warnings: dict[Notice, None] = {}  # in order, once each
        self._folios: dict[int, Folio] = {}
        self._likely: dict[str, list[int]] = {}
        self._unfinished: set[str] = set()  # the queries whose search left pages unread
        self._is_thorough, self._unreadable = False, set[int]()
        self._conventions: Conventions | None = None

    @property
    def conventions(self) -> Conventions:
        """Of the pages that have been read."""
        if self._conventions is None:
            runs = (run for folio in self._folios.values() for run in folio.layout.runs)
            self._conventions = Conventions.of(run.text for run in runs)
        return self._conventions

    async def search(self, query: str) -> AsyncGenerator[Progress]:
        """Settles `likely`, which for a scan may mean reading all of it."""
        if query in self._likely or len(self.numbers) <= FEW_PAGES:
            return
        events = self.desk.finder.ranked(self.document, query, self._is_thorough, is_question=False)
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Progress):
                    yield event
                elif isinstance(event, Notice):
                    self.warnings[event] = None
                else:  # a file's own name, date and author stand at its start, unlabelled
                    best = [*event.numbers[:LIKELY], self.numbers[0]]
                    self._likely[query] = list(dict.fromkeys(best))
                    if event.has_more:
                        self._unfinished.add(query)

    def reopen(self, query: str) -> bool:
        """Whether its search left pages unread. If so, the next one reads them."""
        if query not in self._unfinished:
            return False
        self._unfinished.remove(query)
        self._is_thorough = True
        del self._likely[query]
        if not self._unfinished:
            self.warnings = {w: None for w in self.warnings if w.code != "pages_not_searched"}
        return True

    async def likely(self, query: str) -> list[int]:
        async for _ in self.search(query):
            pass
        return self._likely.get(query, list(self.numbers))

    async def folios(self, query: str) -> list[Folio]:
        """Its likely pages, read."""
        return [await self.read(number) for number in await self.likely(query)]

    async def read(self, number: int) -> Folio:
        if number not in self._folios:
            with self.run.timing("read"):
                self._folios.setdefault(number, await self._folio(number))
            self._conventions = None
        return self._folios[number]

    async def ask(self, prompt: str, decoding: Decoding) -> Completion:
        return await self.run.first_pass([*self.instructions, Message.user(prompt)], decoding)

    async def _folio(self, number: int) -> Folio:
        """A page that can't be drawn has no words, unless all are like it."""
        try:
            page = await self.document.page(number)
        except InputError as error:
            self._unreadable.add(number)
            if len(self._unreadable) == len(self.numbers):
                raise
            self.warnings[Notice("pages_unreadable", f"Page {number} was left out. {error}")] = None
            return Folio(number, Layout(()), Turn((1, 1)))
        self.warnings |= dict.fromkeys(page.warnings)
        reading = await self.desk.reader.read(page)
        layout = await asyncio.to_thread(Layout, reading.lines)
        is_photo = await asyncio.to_thread(is_scene, page.image, reading)
        return Folio(number, layout, reading.turn, is_photo)
