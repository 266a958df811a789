"""Attention over several sequences packed into one row, each with a memory of its own.

transformers calls this in place of its own attention. Sequences of any lengths then share a
forward pass without padding, and only the heads that are watched pay for explicit weights.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from ...engine import Head
from .memory import Memory

PACKED_ATTENTION = "viscot_packed"
_BLOCK = 64  # of a prompt's tokens, which are shown only the keys up to their last


class Gaze:
    """Where some heads look within one picture, as each token is chosen."""

    def __init__(self, heads: Iterable[Head], tokens: torch.Tensor, grid: tuple[int, int]) -> None:
        self._heads, self._grid = sorted(set(heads)), grid
        self.by_layer = {  # a list would be sent to the device, with a wait, at each use
            layer: tokens.new_tensor([head for _, head in pairs])
            for layer, pairs in groupby(self._heads, key=itemgetter(0))
        }
        self.tokens = tokens  # the positions of the picture's tokens
        self.step: list[torch.Tensor] = []  # weights, [heads, 1 + draft, tokens] a layer
        self._total = torch.zeros(len(self._heads), len(tokens), device=tokens.device)
        self._steps = 0

    def count(self, *, wrote: bool) -> None:
        """This step's next choice. The one to stop counts only where it is the first."""
        if wrote or not self._steps:
            self._total += torch.cat([each[:, 0] for each in self.step])
            self._steps += 1
        self.step = [each[:, 1:] for each in self.step]

    def maps(self) -> dict[Head, NDArray[np.float32]]:
        """[rows, columns] for each head, averaged over the tokens that were written."""
        means = (self._total / self._steps).reshape(-1, *self._grid).cpu().numpy()
        return dict(zip(self._heads, means, strict=True))


@dataclass(frozen=True)
class Span:
    """One sequence's share of the packed row."""

    memory: Memory
    count: int
    causal: bool = True
    gaze: Gaze | None = None
    drafted: int = 0  # of its last tokens


def packed_attention(
    module: Any,
    query: torch.Tensor,  # [1, heads, tokens, head size]
    key: torch.Tensor,  # [1, key-value heads, tokens, head size], like value
    value: torch.Tensor,
    attention_mask: None,
    *,
    spans: Sequence[Span],
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: torch.Tensor | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    if s_aux is not None:
        raise NotImplementedError("the embedded engine has no attention sinks")
    counts = [span.count for span in spans]
    pieces = query[0].split(counts, dim=1), torch.cat((key, value)).split(counts, dim=2)
    outputs = [
        attend(span, module.layer_idx, queries, new, scaling, sliding_window, softcap)
        for span, queries, new in zip(spans, *pieces, strict=True)
    ]
    return torch.cat(outputs, dim=1).transpose(0, 1)[None], None


def attend(
    span: Span,
    layer: int,
    queries: torch.Tensor,  # [heads, new tokens, head size], like the result
    new: torch.Tensor,  # the keys and values: [2, key-value heads, new tokens, head size]
    scaling: float,
    window: int | None = None,
    softcap: float | None = None,
) -> torch.Tensor:
    """One sequence's new tokens go into its memory, and attend to it."""
    stores, mask = span.memory.write(layer, new), _mask(span, window, queries.device)
    if span.gaze and (heads := span.gaze.by_layer.get(layer)) is not None:
        choosing = slice(-1 - span.drafted, None)
        last = None if mask is None else mask[choosing]
        weights = _weights(queries[:, choosing], stores, last, scaling, softcap)
        span.gaze.step.append(weights[heads][..., span.gaze.tokens])
    if len(stores) == 1 and softcap is None:  # all that the fused kernel can do
        return _fused(queries, stores[0], mask, scaling)
    return _mixed(_weights(queries, stores, mask, scaling, softcap), stores)


def _mask(span: Span, window: int | None, device: torch.device) -> torch.Tensor | None:
    """[new tokens, all tokens], true where attention is allowed; None where it all is."""
    length = span.memory.length + span.count
    if not span.causal or (span.count == 1 and length <= (window or length)):
        return None
    positions = torch.arange(length, device=device)
    distance = positions[-span.count :, None] - positions
    return (distance >= 0) & (distance < (window or length))


def _fused(
    queries: torch.Tensor, store: torch.Tensor, mask: torch.Tensor | None, scaling: float
) -> torch.Tensor:
    """[heads, new tokens, head size]"""
    heads, count, size = queries.shape
    if mask is not None and count > _BLOCK and queries.is_cpu:  # its kernel skips no masked key
        parts, end = [], store.shape[2] - count
        for own, rows in zip(queries.split(_BLOCK, dim=1), mask.split(_BLOCK), strict=True):
            end += len(rows)
            parts.append(_fused(own, store[:, :, :end], rows[:, :end], scaling))
        return torch.cat(parts, dim=1)
    if mask is None or count <= size:  # the heads that share keys pass for one with more tokens
        rows = queries.reshape(1, store.shape[1], -1, size)
        mask = None if mask is None else mask.repeat(heads // store.shape[1], 1)
    else:  # with grouped heads, CUDA would build the whole matrix of scores
        rows, store = queries[None], store.repeat_interleave(heads // store.shape[1], dim=1)
    keys, values = store.chunk(2)
    return scaled_dot_product_attention(rows, keys, values, mask, scale=scaling).reshape_as(queries)


def _weights(
    queries: torch.Tensor,
    stores: Sequence[torch.Tensor],
    mask: torch.Tensor | None,
    scaling: float,
    softcap: float | None,
) -> torch.Tensor:
    """[heads, new tokens, all tokens]"""
    heads, count, size = queries.shape
    grouped = (queries * scaling).reshape(stores[0].shape[1], -1, size)  # by key-value head
    scores = torch.cat([grouped @ keys.mT for keys, _ in stores], -1).view(heads, count, -1).float()
    if softcap is not None:
        scores = torch.tanh(scores / softcap) * softcap
    return (scores if mask is None else scores.masked_fill(~mask, -torch.inf)).softmax(-1)


def _mixed(weights: torch.Tensor, stores: Sequence[torch.Tensor]) -> torch.Tensor:
    """[heads, new tokens, head size]"""
    heads, count, length = weights.shape
    grouped = weights.to(stores[0].dtype).view(stores[0].shape[1], -1, length)
    shares = grouped.split([store.shape[2] for store in stores], dim=-1)
    parts = [share @ values for share, (_, values) in zip(shares, stores, strict=True)]
    return torch.stack(parts).sum(0).view(heads, count, -1)


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
