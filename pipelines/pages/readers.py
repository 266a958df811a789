"""From a page to the lines of text on it."""

import asyncio
import hashlib
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Protocol

from cachetools import LRUCache
from PIL.Image import Image

from ...models.ocr import Line, Ocr
from ..boxes import Box
from .decoder import Page
from .text_layer import read_layer
from .ticks import with_ticks
from .turns import Turn, box_of, turn_of

KEPT_WORDS = 100_000  # about 40 MB, or 200 full pages
_HASHED_PIXELS = 1 << 20  # at a time, so that a page is never copied whole


@dataclass(frozen=True)
class Reading:
    lines: tuple[Line, ...]  # in pixels of the turned page
    turn: Turn

    @classmethod
    def of(cls, image: Image, lines: Sequence[Line]) -> "Reading":
        """From lines as they lie in the image."""
        turn = turn_of(image, lines)
        return cls(_in_rows(with_ticks(image, turn, list(map(turn.line, lines)))), turn)

    def askew(self) -> "Reading":
        """With its slant left in, where a caller's box must keep its shape."""
        return Reading(tuple(map(self.turn.askew, self.lines)), replace(self.turn, slant=0))


class PageReader(Protocol):
    async def read(self, page: Page) -> Reading: ...


@dataclass
class _Underway:
    task: asyncio.Task[Reading]
    callers: int = 0


class Reader:
    """Reads each page once, however many ask and whichever file it comes in."""

    def __init__(self, ocr: Callable[[], Awaitable[Ocr]]) -> None:
        self._ocr = ocr
        self._kept = LRUCache[bytes, Reading](KEPT_WORDS, _weight)
        self._underway: dict[bytes, _Underway] = {}
        self._copies = asyncio.Semaphore(2)  # of a page, which no budget of pixels counts

    async def read(self, page: Page) -> Reading:
        key = await asyncio.to_thread(digest_of_page, page)
        if reading := self._kept.get(key):
            return reading
        if key not in self._underway:
            self._underway[key] = _Underway(asyncio.create_task(self._read(page, key)))
        shared = self._underway[key]
        shared.callers += 1
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.callers -= 1
            if not shared.callers:  # OCR's queue holds no page that nobody waits for
                self._underway.pop(key).task.cancel()

    async def _read(self, page: Page, key: bytes) -> Reading:
        ocr = await self._ocr()
        if page.layer:
            async with self._copies:
                lines = await read_layer(page.image, page.layer, ocr)
        else:
            lines = await ocr.read(page.image)
        reading = await asyncio.to_thread(Reading.of, page.image, lines)
        if _weight(reading) <= KEPT_WORDS:
            self._kept[key] = reading
        return reading


def _in_rows(lines: Iterable[Line]) -> tuple[Line, ...]:
    """From the top down, and from left to right."""
    rows: list[list[tuple[Box, Line]]] = []
    end = -math.inf  # of the row
    for box, line in sorted(((box_of(each), each) for each in lines), key=lambda p: p[0].center[1]):
        if box.center[1] >= end:
            rows.append([])
            end = -math.inf if line.quarters else box.y1
        rows[-1].append((box, line))
    return tuple(line for row in rows for _, line in sorted(row, key=itemgetter(0)))


def _weight(reading: Reading) -> int:
    words = [word for line in reading.lines for word in line.words]
    return 10 + len(reading.lines) + len(words) + sum(len(word.rivals) for word in words) // 3


def digest_of_page(page: Page) -> bytes:
    (width, height), rows = page.image.size, max(_HASHED_PIXELS // page.image.width, 1)
    digest = hashlib.sha256(f"{width} {height} {page.layer}".encode())
    for top in range(0, height, rows):
        digest.update(page.image.crop((0, top, width, min(top + rows, height))).tobytes())
    return digest.digest()
