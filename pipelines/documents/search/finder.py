"""From a file and a question to its pages, best first."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from ...events import Notice, Progress
from ...pages.documents import Document
from ...pages.readers import PageReader
from ...pages.words import tokens_of


@dataclass(frozen=True)
class Ranking:
    numbers: tuple[int, ...]  # of all the document's pages, best first


class Finder:
    def __init__(self, reader: PageReader) -> None:
        self._reader = reader

    async def ranked(
        self, document: Document, query: str
    ) -> AsyncGenerator[Progress | Notice | Ranking]:
        shared = dict.fromkeys(document.numbers, 0)
        for done, number in enumerate(shared if len(shared) > 1 else (), 1):
            reading = await self._reader.read(await document.page(number))
            words = {word for line in reading.lines for word in tokens_of(line.text)}
            shared[number] = len(words.intersection(tokens_of(query)))
            yield Progress("reading", done, len(shared))
        yield Ranking(tuple(sorted(shared, key=lambda number: -shared[number])))
