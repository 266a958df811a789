"""A stage's model: loading it, choosing what in it is trained, and writing the result."""

import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from torch import nn
from transformers import AutoModelForImageTextToText

from ..checkpoints import Checkpoint
from ..engines.embedded.int8 import quantize_tower
from ..engines.prompts import load_processor
from ..families import Family
from .features import projector_of
from .plan import Plan


def load(folder: Path, dtype: torch.dtype, adapter: Path | None = None) -> Any:
    """With its adapter merged, if it has one."""
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype)
    return PeftModel.from_pretrained(model, adapter).merge_and_unload() if adapter else model


def made_trainable(model: Any, family: Family, plan: Plan) -> Any:
    """The model, or PEFT's wrapper of it. What is trained is in float32, whatever the rest is."""
    if plan.int8 and plan.tuned == "lora" and plan.on_cpu:  # no other stage leaves it unsaved
        quantize_tower(model, family)
    if plan.tuned != "lora":
        model.requires_grad_(False)
        (model if plan.tuned == "full" else projector_of(model)).float().requires_grad_(True)
        return model
    if plan.adapter:
        return PeftModel.from_pretrained(model, plan.adapter, is_trainable=True)
    torch.manual_seed(plan.seed)
    layers = model.get_decoder().layers
    linears = {
        each for each in layers[-(plan.lora_layers or 0) :].modules() if type(each) is nn.Linear
    }
    # A pattern, since PEFT shortens a list to suffixes, which the tower's layers have too.
    names = "|".join(name for name, each in model.named_modules() if each in linears)
    config = LoraConfig(r=plan.lora_rank, lora_alpha=2 * plan.lora_rank, target_modules=names)
    return get_peft_model(model, config)


def export(
    trained: Path, start: Checkpoint, family: Family, dtype: torch.dtype, plan: Plan
) -> None:
    """From what the Trainer saved to a folder that the engines load."""
    staging = plan.folder / "staging"
    shutil.rmtree(staging, ignore_errors=True)
    if plan.tuned == "lora" and not plan.merge:
        staging.mkdir()
        config = LoraConfig.from_pretrained(str(trained))
        config.base_model_name_or_path = plan.start_name or str(start.folder)
        config.save_pretrained(str(staging))
        shutil.copyfile(trained / SAFETENSORS_WEIGHTS_NAME, staging / SAFETENSORS_WEIGHTS_NAME)
    else:
        model = load(start.folder, dtype, trained) if plan.tuned == "lora" else load(trained, dtype)
        model.save_pretrained(staging)
        load_processor(start, family).save_pretrained(staging)
    staging.rename(plan.result)
