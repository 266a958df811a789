"""A decoding step of a Llama decoder, as SmolVLM and VisCoT have, in few calls.

On a CPU, half of a small model's step in transformers goes on calling tiny operations. This is the
same arithmetic on the same linear layers, so adapters apply as ever.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import rms_norm, silu

from .attention import Span, attend


def is_llama(model: Any) -> bool:
    config = model.get_decoder().config
    return config.model_type == "llama" and config.hidden_act == "silu"


def llama_step(
    model: Any, ids: torch.Tensor, positions: torch.Tensor, spans: Sequence[Span]
) -> torch.Tensor:
    """One token for each span. Returns logits, [spans, vocabulary]."""
    decoder = model.get_decoder()
    size, epsilon = (decoder.config.hidden_size,), decoder.config.rms_norm_eps
    states = decoder.embed_tokens(ids)  # [spans, hidden size]
    turns = _rotations(*decoder.rotary_emb(states, positions))
    by_head = len(spans), -1, turns.shape[-1]
    for index, layer in enumerate(decoder.layers):
        heads, mlp = layer.self_attn, layer.mlp
        rows = rms_norm(states, size, layer.input_layernorm.weight, epsilon)
        queries = heads.q_proj(rows).view(by_head).bmm(turns).unsqueeze(-2)
        keys = heads.k_proj(rows).view(by_head).bmm(turns)
        new = torch.stack((keys, heads.v_proj(rows).view(by_head)), 1).unsqueeze(-2)
        read = [
            attend(span, index, queries[at], new[at], heads.scaling)
            for at, span in enumerate(spans)
        ]
        states = states + heads.o_proj(torch.cat(read).view(len(spans), -1))
        rows = rms_norm(states, size, layer.post_attention_layernorm.weight, epsilon)
        states = states + mlp.down_proj(silu(mlp.gate_proj(rows)).mul_(mlp.up_proj(rows)))
    return model.get_output_embeddings()(decoder.norm(states))


def _rotations(cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """Each position's rotary embedding as a matrix, [spans, head size, head size]."""
    same = torch.eye(cos.shape[-1], dtype=cos.dtype, device=cos.device)
    first, second = same.chunk(2, dim=1)
    return same * cos[0, :, None] + torch.cat((-second, first), dim=1) * sin[0, :, None]
