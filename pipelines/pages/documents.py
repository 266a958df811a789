"""A file of pages, each of which is drawn only when it is looked at."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from ...models.errors import InputError, TooLarge
from ..types import MAX_PAGES
from .decoder import Page, count_pages, digest_of, read_page

Draw = Callable[[int | None], Page]  # it blocks. Without a number, it picks as `read_page` does.


@dataclass(frozen=True)
class Document:
    source: Path | bytes
    numbers: Sequence[int]  # of the pages that may be looked at
    draw: Draw

    @classmethod
    def of(cls, source: Path | bytes, page: int | None, draw: Draw | None = None) -> Self:
        """The whole file, or one `page` of it. This blocks."""
        count, drawing = count_pages(source, page is not None), draw or partial(read_page, source)
        if page is None and count == 1:  # perhaps an animation, or a HEIC with further images
            return cls(source, (1,), lambda _: drawing(None))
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
        return cls(source, numbers, drawing)

    @classmethod
    def opened(
        cls, source: Path | bytes, page: int | None, draw: Callable[[int | None], Page]
    ) -> Self:
        """As `of`, but a lone page is drawn now, and once for all who look at it."""
        if page is None and len((whole := cls.of(source, None, draw)).numbers) > 1:
            return whole
        return cls.drawn(draw(page))

    @classmethod
    def drawn(cls, page: Page) -> Self:
        """A lone page is never searched, so its file need not be kept."""
        return cls(b"", (page.number,), lambda _: page)

    def as_scanned(self) -> "Document":
        """Its pixels alone: a name stands in for the file, so no search can read that. Blocks."""
        name = b"the pixels of " + self.digest.hex().encode()
        return Document(name, self.numbers, lambda number: replace(self.draw(number), layer=()))

    @cached_property
    def digest(self) -> bytes:
        """This blocks, the first time."""
        return digest_of(self.source)

    async def page(self, number: int) -> Page:
        return await asyncio.to_thread(self.draw, number)
