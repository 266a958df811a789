"""One document, as one extraction reads it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ....models.engine import Completion, Decoding, Message
from ...events import Notice, Progress
from ...pages.documents import Document
from ...pages.words import Layout
from ...visual_cot.run import Run
from ...visual_cot.sheets import is_scene
from ..desk import Desk
from .folios import Folio
from .values import Conventions

FEW_PAGES = 6  # so many are all read; a longer file is searched
_LIKELY = 2  # pages of a longer file for each field, beside its first


class Dossier:
    def __init__(self, document: Document, desk: Desk, run: Run) -> None:
        self.document, self.desk, self.run = document, desk, run
        self.numbers, self.meanings = document.numbers, desk.meanings
        self.warnings: dict[Notice, None] = {}  # in order, once each
        self._folios: dict[int, Folio] = {}
        self._likely: dict[str, list[int]] = {}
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
        async with aclosing(self.desk.finder.ranked(self.document, query)) as events:
            async for event in events:
                if isinstance(event, Progress):
                    yield event
                elif isinstance(event, Notice):
                    self.warnings[event] = None
                else:  # a file's own name, date and author stand at its start, unlabelled
                    best = [*event.numbers[:_LIKELY], self.numbers[0]]
                    self._likely[query] = list(dict.fromkeys(best))

    async def likely(self, query: str) -> list[int]:
        async for _ in self.search(query):
            pass
        return self._likely.get(query, list(self.numbers))

    async def read(self, number: int) -> Folio:
        if number not in self._folios:
            with self.run.timing("read"):
                page = await self.document.page(number)
                reading = await self.desk.reader.read(page)
                layout = await asyncio.to_thread(Layout, reading.lines)
            self.warnings |= dict.fromkeys(page.warnings)
            folio = Folio(number, layout, reading.turn, is_scene(page.image, reading))
            self._folios.setdefault(number, folio)
            self._conventions = None
        return self._folios[number]

    async def ask(self, prompt: str, decoding: Decoding) -> Completion:
        return await self.run.first_pass([Message.user(prompt)], decoding)
