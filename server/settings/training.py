"""What the operator allows training to start from, and the devices on which it runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    from . import Settings


class TrainSettings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    train_from: tuple[str, ...] = ()
    """A language model or CLIP model, by hub name or folder, that training may join. Repeatable."""
    train_processes: int | None = Field(None, ge=1, le=1024)
    """The processes of a training job. By default one for each GPU, or one on a CPU."""


@dataclass(frozen=True)
class Machine:
    on_cpu: bool
    processes: int
    gpu: int

    @classmethod
    def of(cls, settings: "Settings") -> "Machine":
        """This blocks."""
        import torch

        from ...models.worker import best_device

        device = torch.device(settings.device or best_device())
        gpus = torch.cuda.device_count() if device == torch.device("cuda") else 1
        processes = settings.train_processes or gpus
        return cls(device.type == "cpu", processes, device.index or 0)

    def free_memory(self) -> None:
        """Hand back what torch keeps for reuse, which another process can't have."""
        if not self.on_cpu:
            import torch

            torch.accelerator.empty_cache()
