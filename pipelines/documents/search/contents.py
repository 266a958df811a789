"""What is known of one file's text so far. Whoever asks about the file takes it further."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import closing, suppress
from functools import partial

from ....models.errors import InputError
from ...concurrency import to_the_end
from ...events import Progress
from ...pages.decoder import Page, survey_pages
from ...pages.documents import Document
from ...pages.readers import PageReader
from .clues import printed_numbers
from .index import Index
from .terms import words_of

_AT_ONCE, _SECONDS = 100, 1  # of a PDF's pages. PDFium holds what it has read of them.
_ENOUGH_LETTERS = 40  # to tell that a layer is not what the page shows


class Contents:
    def __init__(self, count: int) -> None:
        self.count, self.index = count, Index()
        self.labels: dict[int, str] = {}
        self.printed: dict[int, set[int]] = {}
        self.unread: set[int] = set()  # the pages whose text only OCR can give
        self._fullest, self._is_checked = (0, 1), False  # its length, and its number
        self._surveyed, self._read = 0, set[int]()
        self._surveying, self._reading = asyncio.Lock(), asyncio.Lock()

    @property
    def is_scan(self) -> bool:
        return 2 * len(self.unread | self._read) >= self.count

    async def surveyed(self, document: Document) -> AsyncGenerator[Progress]:
        """Take in the text layer. Callers take turns, so none depends on another's staying."""
        while self._surveyed < self.count:
            async with self._surveying:
                await to_the_end(lambda: self._survey(document))
            yield Progress("indexing", self._surveyed, self.count)

    async def read(self, document: Document, number: int, reader: PageReader) -> bool:
        """By OCR. False for a page that can't be drawn."""
        async with self._reading:
            if number not in self.unread:
                return True
            try:
                page = await document.page(number)
            except InputError:
                return False
            await to_the_end(partial(self._add, number, await _shown(page, reader)))
            return True

    async def check(self, document: Document, reader: PageReader) -> None:
        """Fonts may name the wrong letters. If they do on the fullest page, none are trusted."""
        async with self._reading:
            if self._is_checked or self._fullest[0] < _ENOUGH_LETTERS:
                return
            with suppress(InputError):
                page = await document.page(self._fullest[1])
                named = set(words_of(" ".join(word.text for word in page.layer)))
                shown = named and set(words_of(await _shown(page, reader)))
                if shown and 4 * len(shown & named) < len(named):
                    self.unread = set(range(1, self.count + 1)) - self._read
            self._is_checked = True

    def _survey(self, document: Document) -> None:
        numbers, started = range(self._surveyed + 1, self.count + 1)[:_AT_ONCE], time.monotonic()
        if not numbers:
            return
        with closing(survey_pages(document.source, numbers)) as surveys:
            for number, survey in zip(numbers, surveys, strict=True):
                self._put(number, survey.text)
                self.labels[number] = survey.label
                if survey.needs_ocr:
                    self.unread.add(number)
                else:
                    self._fullest = max(self._fullest, (len(survey.text), number))
                self._surveyed = number
                if time.monotonic() - started > _SECONDS:
                    break

    def _add(self, number: int, shown: str) -> None:
        """The layer's other lines stay: a scanner's own OCR may know a script that ours doesn't."""
        words, lines = set(words_of(shown)), self.index.text(number).splitlines()
        self._put(number, "\n".join([shown, *(e for e in lines if not words >= set(words_of(e)))]))
        self.unread.discard(number)
        self._read.add(number)

    def _put(self, number: int, text: str) -> None:
        self.index.put(number, text)
        self.printed[number] = printed_numbers(text)


async def _shown(page: Page, reader: PageReader) -> str:
    return "\n".join(line.text for line in (await reader.read(page)).lines)
