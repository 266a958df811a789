"""From a page to the lines of text on it."""

from typing import Protocol

from ...models.ocr import Line, Ocr
from .decoder import Page


class PageReader(Protocol):
    name: str  # credited with the boxes that are found in its text

    async def read(self, page: Page) -> list[Line]: ...


class OcrReader:
    def __init__(self, ocr: Ocr) -> None:
        self.name, self._ocr = ocr.name, ocr

    async def read(self, page: Page) -> list[Line]:
        return await self._ocr.read(page.image)
