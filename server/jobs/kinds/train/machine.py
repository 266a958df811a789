"""The devices on which training runs."""

from dataclasses import dataclass

from ....settings import Settings


@dataclass(frozen=True)
class Machine:
    on_cpu: bool
    processes: int
    gpu: int

    @classmethod
    def of(cls, settings: Settings) -> "Machine":
        """This blocks."""
        import torch

        from .....models.worker import best_device

        device = torch.device(settings.device or best_device())
        gpus = torch.cuda.device_count() if device == torch.device("cuda") else 1
        processes = settings.train_processes or gpus
        return cls(device.type == "cpu", processes, device.index or 0)

    def free_memory(self) -> None:
        """Hand back what torch keeps for reuse, which another process can't have."""
        if not self.on_cpu:
            import torch

            torch.accelerator.empty_cache()
