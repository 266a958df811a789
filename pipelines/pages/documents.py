"""A file of pages, each of which is drawn only when it is looked at."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...models.errors import InputError, TooLarge
from ..types import MAX_PAGES, MAX_PIXELS
from .decoder import Page, count_pages, read_page

Draw = Callable[[int], Page]  # it blocks


@dataclass(frozen=True)
class Document:
    source: Path | bytes
    numbers: Sequence[int]  # of the pages that may be looked at
    draw: Draw

    @classmethod
    def of(cls, source: Path | bytes, page: int | None, draw: Draw | None = None) -> Self:
        """The whole file, or one `page` of it. This blocks."""
        count = count_pages(source)
        if page is not None and not 1 <= page <= count:
            message = f"There is no page {page}: the file has pages 1 to {count}."
            raise InputError(message, param="page")
        if page is None and count > MAX_PAGES:
            message = (
                f"The file has {count:,} pages, and at most {MAX_PAGES:,} are searched. Split it, "
                "or name a `page`."
            )
            raise TooLarge(message, param="image", code="too_many_pages")
        numbers = range(1, count + 1) if page is None else (page,)
        return cls(source, numbers, draw or (lambda number: read_page(source, number, MAX_PIXELS)))

    @classmethod
    def drawn(cls, page: Page) -> Self:
        """A lone page is never searched, so its file need not be kept."""
        return cls(b"", (page.number,), lambda _: page)

    async def page(self, number: int) -> Page:
        return await asyncio.to_thread(self.draw, number)
