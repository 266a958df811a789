"""From a request's fields to the recipe that they change."""

from dataclasses import replace
from typing import Any

from .....pipelines.training.recipe import ON_GPU, Recipe, default_recipe
from ....schemas.train import TrainRequest


def recipe_for(request: TrainRequest, on_cpu: bool) -> Recipe:
    recipe = default_recipe(on_cpu, request.preset, request.method)
    caps = _with(recipe.caps, held_out=request.held_out, answered=request.held_out)
    if request.limit:
        calibrating = min(4 * request.limit, ON_GPU.caps.calibrating)
        caps = replace(caps, questions=request.limit, images=None)
        caps = replace(caps, calibrating=calibrating, calibrating_images=None)
    stage_1 = {"epochs": request.caption_epochs, "learning_rate": request.caption_learning_rate}
    stage_2 = {"epochs": request.epochs, "learning_rate": request.learning_rate}
    return _with(
        recipe,
        stage_1=_with(recipe.stage_1, **stage_1, batch_size=request.batch_size),
        stage_2=_with(recipe.stage_2, **stage_2, batch_size=request.batch_size),
        caps=caps,
        lora_rank=request.lora_rank,
        lora_layers=request.lora_layers,
    )


def _with(record: Any, **given: Any) -> Any:
    return replace(record, **{name: value for name, value in given.items() if value is not None})
