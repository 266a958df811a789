"""The paper's starting point: a language model and a CLIP tower, joined by a new projector."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..families import TEXT_ONLY, Family, family_of
from .plan import Parts

_VICUNA = Path(__file__).parents[1] / "conversion" / "vicuna_v1.jinja"


def joined_family(language_model: Mapping[str, Any], vision_tower: Mapping[str, Any]) -> Family:
    """The family of the model that these two configs would make. Refuses what can't be joined."""
    if family_of(language_model) is not TEXT_ONLY or "vocab_size" not in language_model:
        raise InputError("That is not a model of text alone.", param="language_model")
    if vision_tower.get("model_type") not in ("clip", "clip_vision_model"):
        raise InputError("That is not a CLIP model in transformers' layout.", param="vision_tower")
    tower = {"image_size": 224} | vision_tower.get("vision_config", vision_tower)
    return family_of({"model_type": "llava", "vision_config": tower})


def join(parts: Parts, folder: Path, seed: int) -> None:
    """Write a checkpoint of LLaVA-1.5's design, which speaks Vicuna's template as VisCoT does."""
    import torch
    import transformers as hf

    torch.manual_seed(seed)
    tokenizer: Any = hf.AutoTokenizer.from_pretrained(
        parts.language_model, extra_special_tokens={"image_token": "<image>"}
    )
    language: Any = hf.AutoModelForCausalLM.from_pretrained(parts.language_model, dtype="auto")
    if len(tokenizer) > language.config.vocab_size:
        language.resize_token_embeddings(len(tokenizer))
    tower: Any = hf.CLIPVisionModel.from_pretrained(parts.vision_tower, dtype=language.dtype)
    side, patch = tower.config.image_size, tower.config.patch_size
    config = hf.LlavaConfig(
        text_config=language.config,
        vision_config=tower.config,
        image_token_index=tokenizer.image_token_id,
        image_seq_length=(side // patch) ** 2,
        tie_word_embeddings=language.config.tie_word_embeddings,
    )
    with torch.device("meta"):
        model: Any = hf.LlavaForConditionalGeneration(config)
    projector = type(model.model.multi_modal_projector)(config).to(language.dtype)
    model.model.vision_tower, model.model.multi_modal_projector = tower, projector
    model.model.language_model, model.lm_head = language.base_model, language.lm_head
    model.generation_config = hf.GenerationConfig(
        bos_token_id=tokenizer.bos_token_id, eos_token_id=tokenizer.eos_token_id
    )
    model.save_pretrained(folder)
    pixels = hf.LlavaImageProcessor(do_pad=True, size={"shortest_edge": side}, crop_size=side)
    hf.LlavaProcessor(
        pixels,
        tokenizer,
        patch,
        config.vision_feature_select_strategy,
        chat_template=_VICUNA.read_text("utf-8"),
        num_additional_image_tokens=1,  # CLIP's class token
    ).save_pretrained(folder)
