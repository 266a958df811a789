"""Captions, vectors and candidates that are known already, so that none is made twice."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from cachetools import LRUCache

from .records import Visual

_MOST = 20_000  # a vector is about 3 KB

Thing = TypeVar("Thing", str, Visual)
Result = TypeVar("Result")


class Seen:
    def __init__(self) -> None:
        self._known = LRUCache[Hashable, Any](_MOST)
        self._underway: dict[Hashable, asyncio.Event] = {}

    async def once(
        self,
        kind: str,
        things: Sequence[Thing],
        look: Callable[[list[Thing]], Awaitable[Iterable[Result]]],
    ) -> list[Result]:
        """`look` gets those that are new, in one batch. No pixels are kept."""
        keys = {one: (kind, one if isinstance(one, str) else one.digest) for one in things}
        while other := next(filter(None, map(self._underway.get, keys.values())), None):
            await other.wait()
        found = {one: self._known[key] for one, key in keys.items() if key in self._known}
        if new := [one for one in keys if one not in found]:
            own = dict.fromkeys(map(keys.get, new), ended := asyncio.Event())
            self._underway |= own
            try:
                found.update(zip(new, await look(new), strict=True))
                self._known.update((keys[one], found[one]) for one in new)
            finally:
                self._underway = {k: e for k, e in self._underway.items() if k not in own}
                ended.set()
        return [found[one] for one in things]
