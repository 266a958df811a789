"""What a `train` job stores, and what it reports."""

from typing import Literal

from .....pipelines.training.examination import Standings
from ....schemas.common import Reply


class StageBody(Reply):
    stage: Literal["projector", "lora", "full"]
    samples: int
    steps: int
    batch_size: int
    learning_rate: float


class Trained(Reply):
    format: Literal["adapter", "checkpoint"]
    stages: list[StageBody]
    writes_boxes: bool
    held_out: Standings | None
    """Null where there are too few images to hold any out."""


class TrainResult(Trained):
    model: str
    """A name that `model` accepts from now on."""
