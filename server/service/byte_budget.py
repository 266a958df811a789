"""The budget of bytes that requests hold in memory: their bodies, and the files that they name."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ...models.errors import Busy
from ..settings import MB

Result = TypeVar("Result")
Hold = Callable[[int], None]  # counts so many more bytes, or raises `Busy`


class ByteBudget:
    def __init__(self, megabytes: int) -> None:
        self._megabytes, self._held = megabytes, 0
        self._converting = asyncio.Lock()

    @contextmanager
    def holding(self) -> Iterator[Hold]:
        """For the event loop. The first megabyte is never refused: large ones can't shut it out."""
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            if own + size > MB and self._held + size > self._megabytes * MB:
                raise Busy(
                    f"The server holds nearly its limit of {self._megabytes} MB of requests. Try "
                    "again shortly."
                )
            own, self._held = own + size, self._held + size

        try:
            yield hold
        finally:
            self._held -= own

    @contextmanager
    def counting(self, size: int) -> Iterator[None]:
        """For bytes that are in memory already. To refuse them might be to refuse for ever."""
        self._held += size
        try:
            yield
        finally:
            self._held -= size

    async def converted(self, size: int, convert: Callable[[], Result]) -> Result:
        """Large ones go in turn. Each makes copies, and keeps the event loop from the GIL."""
        if size < MB // 4:
            return convert()
        async with self._converting:
            return await asyncio.to_thread(convert)
