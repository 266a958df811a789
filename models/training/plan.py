"""What a stage of training is told, and what it tells back. Both are files in its folder."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

Tuned = Literal["projector", "lora", "full"]


class Parts(BaseModel, frozen=True):
    """The folders of two models that a new projector is to join."""

    language_model: Path
    vision_tower: Path


class Plan(BaseModel, frozen=True):
    folder: Path  # the stage's own, which every process can reach
    start: Path | Parts
    start_name: str = ""  # by which an adapter names its base
    adapter: Path | None = None  # the start's own LoRA, which is trained further or merged
    samples: Path  # a corpus
    held_out: Path | None = None  # another, whose loss is reported

    tuned: Tuned
    lora_rank: int = 16
    lora_layers: int | None = None  # counted from the top of the language model; None: all
    merge: bool = False  # give a whole checkpoint, even of LoRA
    steps: int
    batch_size: int  # samples a step, over all the processes
    learning_rate: float
    checkpoint_steps: int
    seed: int = 0

    on_cpu: bool
    processes: int = 1
    gpu: int = 0  # of a lone process
    int8: bool = False  # run a frozen tower as the embedded engine does

    @property
    def file(self) -> Path:
        return self.folder / "plan.json"

    @property
    def events(self) -> Path:
        return self.folder / "events.jsonl"

    @property
    def result(self) -> Path:
        """A PEFT or transformers folder, which appears whole when the stage is done."""
        return self.folder / "model"

    def tell(self, event: "Event") -> None:
        with self.events.open("a", encoding="utf-8") as file:
            file.write(event.model_dump_json() + "\n")


class Stepped(BaseModel):
    event: Literal["stepped"] = "stepped"
    step: int
    loss: float
    seconds_left: float
    seconds_per_sample: float


class Scored(BaseModel):
    event: Literal["scored"] = "scored"
    step: int
    loss: float  # on the held-out corpus


class Skipped(BaseModel):
    event: Literal["skipped"] = "skipped"
    label: str
    reason: str


class Failed(BaseModel):
    event: Literal["failed"] = "failed"
    message: str
    code: str


Event = Stepped | Scored | Skipped | Failed
read_event = TypeAdapter(Annotated[Event, Field(discriminator="event")]).validate_json
