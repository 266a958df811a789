"""Interactive requests: they are counted, turned away past a limit, and drained at a stop."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from ...models.errors import Busy, Stopping


class Traffic:
    def __init__(self, limit: int) -> None:
        self._limit, self.active = limit, 0
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._deadline: float | None = None  # of a drain, by the event loop's clock
        self._waits: dict[asyncio.Timeout, bool] = {}  # and whether each may use the drain's time

    @contextmanager
    def admitted(self) -> Iterator[None]:
        self.check_open()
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

    def check_open(self) -> None:
        if self._deadline is not None:
            raise Stopping("The server is stopping. Try again shortly.")

    def drain(self, seconds: float) -> None:
        """Admit no more requests, and give those in flight this long."""
        self._deadline = asyncio.get_running_loop().time() + seconds
        for timeout, may_finish in self._waits.items():
            if not timeout.expired():
                timeout.reschedule(self._cutoff(may_finish))

    @asynccontextmanager
    async def until_stop(self, *, may_finish: bool) -> AsyncIterator[None]:
        """The block raises `Stopping` as a drain begins or, if it `may_finish`, as that ends."""
        timeout = asyncio.timeout_at(self._cutoff(may_finish))
        self._waits[timeout] = may_finish
        try:
            async with timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                self.check_open()
            raise
        finally:
            del self._waits[timeout]

    def _cutoff(self, may_finish: bool) -> float | None:
        return self._deadline if may_finish or self._deadline is None else 0
