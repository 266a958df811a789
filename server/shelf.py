"""Room for a few engines beside the served one. The least recently used makes way."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ..models.engine import Engine

Load = Callable[[], Awaitable[Engine]]


@dataclass
class _Place:
    engine: Engine
    calls: int = 0
    idle: asyncio.Event = field(default_factory=asyncio.Event)


class Shelf:
    def __init__(self, room: int) -> None:
        self._room = room
        self._places: dict[str, _Place] = {}  # the least recently used comes first
        self._changing = asyncio.Lock()

    @asynccontextmanager
    async def lease(self, key: str, load: Load) -> AsyncIterator[Engine]:
        """The engine, loaded if need be. It stays loaded for the length of the block."""
        while key not in self._places:
            await asyncio.shield(self._stock(key, load))  # a caller that leaves strands no engine
        place = self._places[key] = self._places.pop(key)
        place.calls += 1
        place.idle.clear()
        try:
            yield place.engine
        finally:
            place.calls -= 1
            if not place.calls:
                place.idle.set()

    async def keep_only(self, keys: set[str]) -> None:
        """Unload every other engine, once the calls that it has begun are over."""
        async with self._changing:
            for key in self._places.keys() - keys:
                await self._unload(key)

    async def close(self) -> None:
        for place in list(self._places.values()):
            await place.engine.close()

    async def _stock(self, key: str, load: Load) -> None:
        async with self._changing:
            if key not in self._places:
                if len(self._places) >= self._room:
                    await self._unload(next(iter(self._places)))
                self._places[key] = _Place(await load())

    async def _unload(self, key: str) -> None:
        place = self._places.pop(key)
        if place.calls:
            await place.idle.wait()
        await place.engine.close()
        del place
        gc.collect()  # a network's modules refer to each other, and the next one needs their memory
