"""Loading a checkpoint onto a device, with every tensor accounted for."""

import inspect
from functools import partial
from typing import Any

from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from ... import cores
from ...checkpoints import Checkpoint
from ...errors import EngineUnavailable
from ...families import TEXT_ONLY, UNLISTED, Family
from ...linears import can_pack, packed, replace_linears
from ...worker import best_device
from ..spec import EngineSpec
from .attention import PACKED_ATTENTION
from .heap import keep_free_memory, keep_what_is_loaded, release_free_memory
from .int8 import quantize_tower
from .llama import join_projections


def load_model(checkpoint: Checkpoint, family: Family, spec: EngineSpec) -> Any:
    keep_what_is_loaded()
    device = spec.device or best_device()
    loader: Any = AutoModelForCausalLM if family is TEXT_ONLY else AutoModelForImageTextToText
    model, report = loader.from_pretrained(
        checkpoint.folder,
        dtype=spec.dtype or ("float32" if device == "cpu" else "auto"),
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
        message = f"The embedded engine can't run {reason}. Use the vllm engine."
        raise EngineUnavailable(message, code="needs_vllm")
    decoder = model.get_decoder()
    decoder.set_attn_implementation(PACKED_ATTENTION)
    if can_pack(model):
        join_projections(decoder)
        may_round = spec.dtype is None and family is not TEXT_ONLY  # a writer's scores are compared
        replace_linears(decoder, partial(packed, may_round=may_round))
        model.set_output_embeddings(packed(model.get_output_embeddings()))
    if spec.int8 and spec.dtype is None:
        quantize_tower(model, family)
    release_free_memory()  # of the replaced weights
    cores.dismiss_helpers()
    if device == "cpu":
        keep_free_memory()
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
