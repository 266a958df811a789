"""The keys and values of a sequence, and the cache that lets a later prompt start from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

_GROWTH = 64  # tokens of spare room, so that most steps write in place

Content = NDArray[np.int64]  # token ids, with a picture's hash in place of its image tokens
Stores = dict[int, torch.Tensor]  # by layer: [2, key-value heads, tokens, head size]


@dataclass(frozen=True, eq=False)
class _Segment:
    """The keys and values of some tokens in a row. It never changes, so any number may share it."""

    stores: Stores
    length: int
    nbytes: int


_Loan = tuple[_Segment, int]  # its first so many tokens


class Memory:
    """Samples of one prompt all borrow its tokens, and each stores only what it writes."""

    def __init__(self, loans: Sequence[_Loan] = ()) -> None:
        self.length = _length(loans)
        self.borrowed = {
            layer: [segment.stores[layer][:, :, :count] for segment, count in loans]
            for layer in (loans[0][0].stores if loans else ())
        }
        self._own: Stores = {}

    @property
    def nbytes(self) -> int:
        return sum(store.nbytes for store in self._own.values())

    def segment(self, start: int, end: int) -> _Segment:
        """A copy of those tokens."""
        assert not self.borrowed
        stores = {n: own[:, :, start:end].clone() for n, own in self._own.items()}
        return _Segment(stores, end - start, sum(each.nbytes for each in stores.values()))

    def write(self, layer: int, new: torch.Tensor) -> list[torch.Tensor]:
        """Append keys and values, shaped like a store. Returns all so far, in one store or more."""
        _, heads, count, size = new.shape
        # No sample reads several tokens at once. Any other sequence takes a copy, which is faster.
        copied = self.borrowed.pop(layer, []) if count > 1 else []
        before = self.borrowed.get(layer, [])
        start = self.length - sum(store.shape[2] for store in before)
        end, store = start + count, self._own.get(layer)
        if store is None or copied or store.shape[2] < end:
            room = new.new_empty(2, heads, count + _GROWTH, size)
            parts = [*copied, *([] if store is None else [store]), room]
            store = self._own[layer] = torch.cat(parts, dim=2)
        store.narrow(2, start, count).copy_(new)
        return [*before, store.narrow(2, 0, end)]


class PrefixCache:
    """The most recently used sequences, keyed by content and bounded in bytes.

    What several start with is stored once, so many questions on a page cost little more than one.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._kept: dict[bytes, list[_Loan]] = {}  # the least recently used first

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in {s for loans in self._kept.values() for s, _ in loans})

    def longest(self, content: Content) -> Memory:
        """All that is known of the start of `content`."""
        return Memory(self._loans(content))

    def keep(self, content: Content, memory: Memory) -> None:
        """`content` is what the memory holds, or the start of that."""
        if memory.borrowed or memory.nbytes > self._max_bytes:
            return
        loans, own = self._loans(content), content.tobytes()
        if _length(loans) == len(content):
            return
        while loans and 2 * loans[-1][1] < loans[-1][0].length:  # a loan keeps all its segment
            loans.pop()
        new = memory.segment(_length(loans), len(content))
        self._kept = {key: each for key, each in self._kept.items() if not own.startswith(key)}
        self._kept[own] = [*loans, (new, new.length)]
        while self.nbytes > self._max_bytes:
            del self._kept[next(iter(self._kept))]

    def _loans(self, content: Content) -> list[_Loan]:
        shared = {key: _shared(np.frombuffer(key, np.int64), content) for key in self._kept}
        if not any(shared.values()):
            return []
        best = max(reversed(shared), key=shared.__getitem__)
        self._kept[best] = self._kept.pop(best)
        loans, left = [], shared[best]
        for segment, count in self._kept[best]:
            if count := min(count, left):
                loans.append((segment, count))
                left -= count
        return loans


def _length(loans: Sequence[_Loan]) -> int:
    return sum(count for _, count in loans)


def _shared(a: Content, b: Content) -> int:
    length = min(len(a), len(b))
    differences = np.flatnonzero(a[:length] != b[:length])
    return int(differences[0]) if len(differences) else length
