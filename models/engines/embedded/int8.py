"""The vision tower in 8-bit integers. On a CPU, it is most of a question's time."""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface

from ...families import Family
from ...linears import Int8Linear, can_pack, has_bfloat16, replace_linears
from .fused_linears import join

_ROWS = 256  # patches at a time, so that the wide middle of an MLP stays in the CPU's cache
_HEAD_BY_HEAD = "viscot_head_by_head"


def quantize_tower(model: Any, family: Family) -> None:
    """Do nothing where that is not known to be both faster and as accurate."""
    if not (family.int8_tower and can_pack(model)):
        return
    tower = model.base_model.vision_model
    if has_bfloat16():
        tower.set_attn_implementation(_HEAD_BY_HEAD)
    layers = tower.encoder.layers
    for index, layer in enumerate(layers):
        join(layer.self_attn, ("q_proj", "k_proj", "v_proj"))
        replace_linears(layer, Int8Linear)
        layer.mlp.activation_fn = nn.GELU()  # within 0.001 of its tanh form, and far faster
        layer.mlp = _InSlices(layer.mlp)
        layers[index] = _TileByTile(layer)


def head_by_head(
    module: nn.Module,
    query: torch.Tensor,  # [1, heads, patches, head size], like key and value
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,  # a tile has no padding
    *,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Attention in bfloat16. One head's scores fit the CPU's cache, and beat the fused kernel."""
    heads = zip(*(each[0].bfloat16() for each in (query * scaling, key, value)), strict=True)
    mixed = [(queries @ keys.T).softmax(-1) @ values for queries, keys, values in heads]
    return torch.stack(mixed, dim=1)[None].float(), None


AttentionInterface.register(_HEAD_BY_HEAD, head_by_head)


class _InSlices(nn.Module):
    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        slices = states.flatten(0, -2).split(_ROWS)
        return torch.cat([self.mlp(rows) for rows in slices]).view(states.shape)


class _TileByTile(nn.Module):
    """A batch of tiles is no faster on a CPU, and takes hundreds of megabytes."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, states: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        masks = [None] * len(states) if mask is None else mask.split(1)
        return torch.cat(list(map(self.layer, states.split(1), masks)))
