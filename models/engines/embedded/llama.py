"""A step on a CPU for Llama's decoder, which SmolVLM and VisCoT have.

In transformers, half of a small model's step goes on calling tiny operations. This is the same
arithmetic in fewer.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import silu

from .attention import Span, attend
from .fused_linears import Joined, join

Operation = Callable[[torch.Tensor], torch.Tensor]


def join_projections(decoder: Any) -> None:
    """Make a decoder ready for `LlamaStep`, if it is Llama's."""
    if decoder.config.model_type == "llama" and decoder.config.hidden_act == "silu":
        for layer in decoder.layers:
            join(layer.self_attn, ("q_proj", "k_proj", "v_proj"))
            join(layer.mlp, ("gate_proj", "up_proj"))


@dataclass(frozen=True)
class _Layer:
    before_attention: Operation
    queries_keys_values: Operation
    after_attention: Operation
    before_mlp: Operation
    gate_and_up: Operation
    down: Operation
    mlp_dtype: torch.dtype  # its wide middle stays in that of its products

    @classmethod
    def of(cls, layer: Any) -> "_Layer":
        gate_and_up, down = layer.mlp.gate_proj.joined.linear, layer.mlp.down_proj
        return cls(
            _rms_norm(layer.input_layernorm),
            layer.self_attn.q_proj.joined.linear.forward,
            layer.self_attn.o_proj.forward,
            _rms_norm(layer.post_attention_layernorm),
            gate_and_up.forward,
            down.forward,
            torch.promote_types(gate_and_up.dtype, down.dtype),
        )


class LlamaStep:
    """It calls no hooks, so it knows nothing of adapters."""

    def __init__(self, model: Any) -> None:
        self._decoder, self._output = model.get_decoder(), model.get_output_embeddings()
        self._layers = [_Layer.of(layer) for layer in self._decoder.layers]

    @classmethod
    def of(cls, model: Any) -> "LlamaStep | None":
        is_ready = any(isinstance(each, Joined) for each in model.get_decoder().modules())
        return cls(model) if is_ready else None

    def __call__(
        self,
        ids: torch.Tensor,
        positions: torch.Tensor,
        spans: Sequence[Span],
        wanted: torch.Tensor,
    ) -> torch.Tensor:
        """Returns the logits after those of the spans' tokens, [wanted, vocabulary]."""
        decoder, count, counts = self._decoder, len(ids), [span.count for span in spans]
        size, heads = decoder.config.head_dim, decoder.config.num_attention_heads
        turned = heads + decoder.config.num_key_value_heads  # the queries and keys
        states = decoder.embed_tokens(ids)  # [tokens, hidden size]
        cos, sin = (each[0, :, None] for each in decoder.rotary_emb(states, positions))
        sin[..., : size // 2].neg_()
        for index, layer in enumerate(self._layers):
            mixed = layer.queries_keys_values(layer.before_attention(states)).view(count, -1, size)
            moving = mixed.narrow(1, 0, turned)
            torch.addcmul(moving * cos, moving.roll(size // 2, -1), sin, out=moving)
            read = [
                attend(span, index, own[:heads], own[heads:].unflatten(0, (2, -1)), size**-0.5)
                for span, own in zip(spans, mixed.transpose(0, 1).split(counts, 1), strict=True)
            ]
            read = torch.cat(read, 1).transpose(0, 1).flatten(1)
            if layer is self._layers[-1]:  # the other tokens have left their keys and values
                states, read = states[wanted], read[wanted]
            states += layer.after_attention(read)
            gate, up = layer.gate_and_up(layer.before_mlp(states).to(layer.mlp_dtype)).chunk(2, -1)
            states += layer.down(silu(gate).mul_(up))
        return self._output(decoder.norm(states))


def _rms_norm(norm: Any) -> Operation:
    """x / √(mean(x²) + ε), through the length of x, which is one call."""
    size = len(norm.weight)
    weight = norm.weight.detach() * math.sqrt(size)
    floor = torch.tensor(math.sqrt(size * norm.variance_epsilon))
    return lambda x: (x * weight).div_(torch.linalg.vector_norm(x, 2, -1, True).hypot_(floor))
