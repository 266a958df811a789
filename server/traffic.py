"""The count of interactive requests: it turns callers away, and tells background work to wait."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from ..models.errors import Busy


class Traffic:
    def __init__(self, limit: int) -> None:
        self._limit, self.active = limit, 0
        self._quiet = asyncio.Event()
        self._quiet.set()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self.active >= self._limit:
            raise Busy(f"The server is at its limit of {self._limit} requests. Try again shortly.")
        self.active += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self.active -= 1
            if not self.active:
                self._quiet.set()

    async def quiet(self) -> None:
        """Wait until no interactive request is under way."""
        await self._quiet.wait()
