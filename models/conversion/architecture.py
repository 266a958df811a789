"""The model that an original checkpoint describes, and whether its tensors are that model's."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from transformers import (
    CLIPVisionConfig,
    CLIPVisionModel,
    GenerationConfig,
    LlamaConfig,
    LlamaForCausalLM,
    LlavaConfig,
)

from ..errors import EngineUnavailable
from .weights import VOCABULARY_TENSORS, Shapes

_TOWER = "model.vision_tower.vision_tower.vision_model."
_CLIP_HEAD_SIZE = 64
_CLIP_LAYERS = {768: 12, 1024: 24}  # by width: ViT-B and ViT-L

# LLaVA-1.5's design, which is VisCoT's. Each setting has its value when absent, then those taken.
_SUPPORTED = {
    "model_type": (None, ("llava", "llava_llama")),
    "mm_projector_type": ("linear", ("mlp2x_gelu",)),
    "mm_vision_select_feature": ("patch", ("patch",)),
    "mm_use_im_start_end": (False, (False,)),
    "image_aspect_ratio": ("square", ("pad",)),
}
_LLAMA_SETTINGS = (
    *("vocab_size", "hidden_size", "intermediate_size", "hidden_act", "rms_norm_eps"),
    *("num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim"),
    *("max_position_embeddings", "rope_theta", "rope_scaling", "rope_parameters"),
    *("attention_bias", "mlp_bias", "bos_token_id", "eos_token_id", "pad_token_id"),
)


def llava_config(original: Mapping[str, Any], shapes: Shapes) -> LlavaConfig:
    """The nested config, with `<image>` as one more token at the end of the vocabulary."""
    for setting, (default, supported) in _SUPPORTED.items():
        if (value := original.get(setting, default)) not in supported:
            raise EngineUnavailable(
                f"Only LLaVA-1.5's design can be converted: {setting} is {value!r} in "
                f"config.json, not {supported[0]!r}."
            )
    dtype = original.get("dtype") or original.get("torch_dtype")
    settings = {name: original[name] for name in _LLAMA_SETTINGS if name in original}
    text = LlamaConfig(**settings, architectures=["LlamaForCausalLM"], dtype=dtype)
    text.vocab_size += 1
    vision: Any = _tower_config(str(original["mm_vision_tower"]), shapes)
    return LlavaConfig(
        architectures=["LlavaForConditionalGeneration"],
        dtype=dtype,
        text_config=text,
        vision_config=vision,
        image_token_index=text.vocab_size - 1,
        image_seq_length=(vision.image_size // vision.patch_size) ** 2,
        vision_feature_layer=original.get("mm_vision_select_layer", -2),
        vision_feature_select_strategy="default",  # the patches, without the class token
    )


def generation_config(config: Any) -> GenerationConfig:
    """Token ids alone: vLLM would take the original's sampling settings as every request's."""
    names = ("bos_token_id", "eos_token_id", "pad_token_id")
    return GenerationConfig(**{name: getattr(config.text_config, name) for name in names})


def check_tensors(config: LlavaConfig, shapes: Shapes) -> None:
    expected = _expected_shapes(config)
    faults = {
        "Missing": [name for name in expected if name not in shapes],
        "Unused": [name for name in shapes if name not in expected],
        "Wrongly shaped": [
            f"{name} is {list(shapes[name])}, not {list(shape)}"
            for name, shape in expected.items()
            if shapes.get(name, shape) != shape
        ],
    }
    if any(faults.values()):
        listed = " ".join(f"{kind}: {_first(names)}." for kind, names in faults.items() if names)
        raise EngineUnavailable(f"The checkpoint's tensors don't match its config.json. {listed}")


def _tower_config(tower: str, shapes: Shapes) -> CLIPVisionConfig:
    """OpenAI's CLIP at the size of these tensors: `tower` is often a path on another machine."""
    if not any(name.startswith("model.vision_tower.") for name in shapes):
        raise EngineUnavailable(
            f"The checkpoint holds no vision tower, only its name ({tower}). For plain "
            "LLaVA-1.5, use llava-hf/llava-1.5-7b-hf or -13b-hf, which need no converting."
        )
    if "laion" in tower.lower():  # the same tensors, but another activation and head size
        raise EngineUnavailable(f"Only OpenAI's CLIP towers can be converted, not {tower}.")
    width, _, patch, _ = _tower_shape(shapes, "embeddings.patch_embedding.weight", rank=4)
    positions, _ = _tower_shape(shapes, "embeddings.position_embedding.weight", rank=2)
    inner, _ = _tower_shape(shapes, "encoder.layers.0.mlp.fc1.weight", rank=2)
    prefix = _TOWER + "encoder.layers."
    layers = {name.removeprefix(prefix).split(".")[0] for name in shapes if name.startswith(prefix)}
    return CLIPVisionConfig(
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=_CLIP_LAYERS.get(width, len(layers)),
        num_attention_heads=max(width // _CLIP_HEAD_SIZE, 1),
        patch_size=patch,
        image_size=math.isqrt(positions - 1) * patch,  # one position is the class token's
        hidden_act="quick_gelu",
    )


def _tower_shape(shapes: Shapes, name: str, rank: int) -> tuple[int, ...]:
    shape = shapes.get(_TOWER + name)
    if shape is None or len(shape) != rank:
        fault = "missing" if shape is None else f"wrongly shaped, as {list(shape)}"
        raise EngineUnavailable(f"The vision tower is not CLIP's: {_TOWER}{name} is {fault}.")
    return shape


def _expected_shapes(config: Any) -> Shapes:
    with torch.device("meta"):
        llama, clip = LlamaForCausalLM(config.text_config), CLIPVisionModel(config.vision_config)
    hidden, width = config.text_config.hidden_size, config.vision_config.hidden_size
    return {
        **{name: tuple(tensor.shape) for name, tensor in llama.state_dict().items()},
        **{_TOWER + name: tuple(tensor.shape) for name, tensor in clip.state_dict().items()},
        **dict.fromkeys(VOCABULARY_TENSORS, (config.image_token_index, hidden)),
        "model.mm_projector.0.weight": (hidden, width),
        "model.mm_projector.0.bias": (hidden,),
        "model.mm_projector.2.weight": (hidden, hidden),
        "model.mm_projector.2.bias": (hidden,),
    }


def _first(names: list[str], shown: int = 5) -> str:
    more = f"; and {len(names) - shown} more" if len(names) > shown else ""
    return "; ".join(names[:shown]) + more
