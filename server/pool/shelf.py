"""Room for a few engines beside the served one. The least recently used makes way."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ...models.engine import Engine

Load = Callable[[], Awaitable[Engine]]


@dataclass
class _Place:
    engine: Engine
    calls: int = 0
    idle: asyncio.Event = field(default_factory=asyncio.Event)

    def leave(self) -> None:
        self.calls -= 1
        if not self.calls:
            self.idle.set()


class Shelf:
    def __init__(self, room: int) -> None:
        self._room = room
        self._places: dict[str, _Place] = {}  # the least recently used comes first
        self._changing = asyncio.Lock()

    @asynccontextmanager
    async def lease(self, key: str, load: Load) -> AsyncIterator[Engine]:
        """The engine, loaded if need be. It stays loaded for the length of the block."""
        if key in self._places:
            place = self._enter(key)
        else:
            stocking = asyncio.create_task(self._stock(key, load))
            try:
                place = await asyncio.shield(stocking)
            except asyncio.CancelledError:  # the load goes on, and must not strand its engine
                stocking.add_done_callback(_abandon)
                raise
        try:
            yield place.engine
        finally:
            place.leave()

    async def keep_only(self, keys: set[str]) -> None:
        """Unload every other engine, once the calls that it has begun are over."""
        async with self._changing:
            for key in self._places.keys() - keys:
                await self._unload(key)

    @property
    def engines(self) -> list[Engine]:
        return [place.engine for place in self._places.values()]

    def _enter(self, key: str) -> _Place:
        place = self._places[key] = self._places.pop(key)
        place.calls += 1
        place.idle.clear()
        return place

    async def _stock(self, key: str, load: Load) -> _Place:
        """Entered before the lock is free, or the next in line could unload it unused."""
        async with self._changing:
            if key not in self._places:
                if len(self._places) >= self._room:
                    await self._unload(next(iter(self._places)))
                self._places[key] = _Place(await load())
            return self._enter(key)

    async def _unload(self, key: str) -> None:
        place = self._places.pop(key)
        await place.idle.wait()
        await place.engine.close()
        del place.engine  # those who have left may still hold the place
        gc.collect()  # a network's modules refer to each other
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()  # a training process can't use what this one keeps cached


def _abandon(stocking: asyncio.Task[_Place]) -> None:
    if not stocking.cancelled() and not stocking.exception():
        stocking.result().leave()
