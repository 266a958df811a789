"""How much is trained, and how fast: the paper's settings, and defaults that suit the machine."""

import math
from dataclasses import dataclass, replace

from ..types import TrainingMethod


@dataclass(frozen=True)
class Schedule:
    epochs: float
    learning_rate: float
    batch_size: int

    def batch(self, samples: int, processes: int) -> int:
        """No larger than the data, and the same share for each process."""
        return math.ceil(min(self.batch_size, samples) / processes) * processes

    def steps(self, samples: int, processes: int) -> int:
        return math.ceil(self.epochs * samples / self.batch(samples, processes))


@dataclass(frozen=True)
class Caps:
    """The most that each part of the job takes from the data. None: all of it."""

    questions: int | None = None  # that are taught; as many captions again
    images: int | None = None  # that those questions are about
    calibrating: int = 2000  # questions from which heads and a probe are fitted
    calibrating_images: int | None = None
    held_out: int = 500  # questions
    answered: int = 500  # of those, the questions that are also answered in the end
    watched: int = 128  # and those whose loss is followed during training


@dataclass(frozen=True)
class Recipe:
    method: TrainingMethod
    stage_1: Schedule  # the projector alone, on captions
    stage_2: Schedule
    caps: Caps = Caps()
    lora_rank: int = 16
    lora_layers: int | None = None  # counted from the top; None: all


PAPER = Recipe("full", stage_1=Schedule(1, 2e-3, 128), stage_2=Schedule(1, 2e-5, 128))
ON_GPU = Recipe("lora", PAPER.stage_1, Schedule(2, 2e-4, 16))
# Each tile costs a CPU seconds, and each layer above the lowest trained one is run twice.
ON_CPU = Recipe(
    "lora",
    stage_1=Schedule(1, 2e-3, 4),
    stage_2=Schedule(1.5, 5e-4, 4),
    caps=Caps(128, 32, calibrating=320, calibrating_images=80, held_out=64, answered=24, watched=8),
    lora_layers=12,
)


def default_recipe(on_cpu: bool, preset: str | None, method: TrainingMethod | None) -> Recipe:
    recipe = PAPER if preset == "paper" else ON_CPU if on_cpu else ON_GPU
    if method in (None, recipe.method):
        return recipe
    rate = (PAPER if method == "full" else ON_GPU).stage_2.learning_rate
    return replace(recipe, method=method, stage_2=replace(recipe.stage_2, learning_rate=rate))
