"""From a page to the lines of text on it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from ...models.ocr import Line, Ocr
from .decoder import Page
from .turns import Turn


@dataclass(frozen=True)
class Reading:
    lines: tuple[Line, ...]  # in pixels of the turned page
    turn: Turn


class PageReader(Protocol):
    async def read(self, page: Page) -> Reading: ...


class Reader:
    def __init__(self, ocr: Callable[[], Awaitable[Ocr]]) -> None:
        self._ocr = ocr

    async def read(self, page: Page) -> Reading:
        return Reading(tuple(await (await self._ocr()).read(page.image)), Turn(page.image.size))


class OcrReader:
    def __init__(self, ocr: Ocr) -> None:
        self.name, self._ocr = ocr.name, ocr

    async def read(self, page: Page) -> list[Line]:
        return await self._ocr.read(page.image)
