"""Loading a checkpoint onto a device, with every tensor accounted for."""

import inspect
import platform
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from ...checkpoints import Checkpoint
from ...errors import EngineUnavailable
from ...families import TEXT_ONLY, UNLISTED, Family
from ...worker import best_device
from .attention import PACKED_ATTENTION


def load_model(
    checkpoint: Checkpoint, family: Family, device: str | None, dtype: str | None
) -> Any:
    device = device or best_device()
    loader: Any = AutoModelForCausalLM if family is TEXT_ONLY else AutoModelForImageTextToText
    model, report = loader.from_pretrained(
        checkpoint.folder,
        dtype=dtype or ("float32" if device == "cpu" else "auto"),
        device_map=device,
        output_loading_info=True,
        trust_remote_code=False,
    )
    for kind, key in (("missing", "missing_keys"), ("unused", "unexpected_keys")):
        if names := sorted(report[key]):
            raise EngineUnavailable(
                f"{checkpoint.name} does not match its architecture. {len(names)} tensors are "
                f"{kind}: {', '.join(names[:3])}{', …' if len(names) > 3 else ''}"
            )
    if reason := _obstacle(model, family):
        raise EngineUnavailable(f"The embedded engine can't run {reason}. Use the vllm engine.")
    decoder = model.get_decoder()
    decoder.set_attn_implementation(PACKED_ATTENTION)
    if _has_onednn(model):
        _pack_linears(decoder)
        model.set_output_embeddings(PackedLinear(model.get_output_embeddings()))
    return model


def _obstacle(model: Any, family: Family) -> str | None:
    """What `packed_attention` would get wrong about this model, if anything."""
    text = model.config.get_text_config()
    arguments = inspect.signature(model.forward).parameters
    kinds = set(getattr(text, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    if kinds:
        return f"models with {', '.join(sorted(kinds))} layers"
    if not model.is_backend_compatible() or getattr(text, "num_kv_shared_layers", 0):
        return f"the attention of {model.config.model_type} models"
    if family is UNLISTED and (
        "token_type_ids" in arguments or "mm_encoder_outputs" not in arguments
    ):
        return f"the image layout of {model.config.model_type} models"
    return None


def _has_onednn(model: Any) -> bool:
    return (
        model.device.type == "cpu"
        and model.dtype == torch.float32
        and platform.machine() in ("x86_64", "AMD64")
        and torch.backends.mkldnn.is_available()
    )


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out for oneDNN once, not by the BLAS at every call.

    With the few rows of a decoding step, that layout is most of the cost of a matrix product.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16)
        self.bias = linear.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, "none", [], "")


def _pack_linears(module: nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, PackedLinear(child))
        else:
            _pack_linears(child)
