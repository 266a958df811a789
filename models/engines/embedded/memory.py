"""The keys and values of a sequence, and the cache that lets a later prompt start from them."""

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import NDArray

_GROWTH = 64  # tokens of spare room, so that most steps write in place

Content = NDArray[np.int64]  # token ids, with a picture's hash in place of its image tokens


class Memory:
    """It is only appended to, so the cache can share it with a sequence that is still running."""

    def __init__(self, layers: dict[int, torch.Tensor] | None = None, length: int = 0) -> None:
        self._layers = layers or {}  # each [2, key-value heads, capacity, head size]
        self.length = length

    @property
    def nbytes(self) -> int:
        return sum(store.nbytes for store in self._layers.values())

    def snapshot(self) -> "Memory":
        """The same tensors, whose size won't change as this memory grows."""
        return Memory(dict(self._layers), self.length)

    def prefix(self, length: int) -> "Memory":
        """The first tokens. It has no spare room, so its first write makes it a copy."""
        return Memory({i: store[:, :, :length] for i, store in self._layers.items()}, length)

    def write(self, layer: int, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """Put new tokens, [heads, tokens, head size], after `length`, and return all so far."""
        heads, count, size = keys.shape
        end, store = self.length + count, self._layers.get(layer)
        if store is None or store.shape[2] < end:
            grown = keys.new_empty(2, heads, end + _GROWTH, size)
            if store is not None:
                grown[:, :, : self.length] = store[:, :, : self.length]
            store = self._layers[layer] = grown
        store[0, :, self.length : end] = keys
        store[1, :, self.length : end] = values
        return store[:, :, :end]


class PrefixCache:
    """The most recently used sequences, keyed by content and bounded in bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._memories = LRUCache[bytes, Memory](max_bytes, getsizeof=lambda kept: kept.nbytes)
        self._contents: dict[bytes, Content] = {}

    @property
    def nbytes(self) -> int:
        return int(self._memories.currsize)

    def longest(self, content: Content) -> Memory:
        """All that is known of the start of `content`."""
        shared = {key: _shared(known, content) for key, known in self._contents.items()}
        best = max(shared, key=shared.__getitem__, default=None)
        return Memory() if best is None else self._memories[best].prefix(shared[best])

    def keep(self, content: Content, memory: Memory) -> None:
        if memory.nbytes > self._memories.maxsize:
            return
        for key, known in self._contents.items():
            if _shared(known, content) == len(known):  # the new entry holds all of this one
                del self._memories[key]
        self._memories[content.tobytes()] = memory.snapshot()
        self._contents = {key: np.frombuffer(key, np.int64) for key in self._memories}


def _shared(a: Content, b: Content) -> int:
    length = min(len(a), len(b))
    differences = np.flatnonzero(a[:length] != b[:length])
    return int(differences[0]) if len(differences) else length
