"""A thread for one model, which keeps it off the event loop and lets one call in at a time."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from . import cores

Item = TypeVar("Item")
Output = TypeVar("Output")


def best_device() -> str:
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


class Worker:
    def __init__(self, device: str | None) -> None:
        self.device = torch.device(device or best_device())
        self.dtype = torch.float16 if self.device.type == "cuda" else torch.float32
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="viscot-worker")

    async def run(self, work: Callable[[Item], Output], item: Item) -> Output:
        return await asyncio.get_running_loop().run_in_executor(self._thread, _done, work, item)

    async def batched(
        self, work: Callable[[Sequence[Item]], Sequence[Output]], items: Sequence[Item], size: int
    ) -> list[Output]:
        """Between two batches other requests get their turn, and a cancelled one stops."""
        outputs: list[Output] = []
        for start in range(0, len(items), size):
            outputs += await self.run(work, items[start : start + size])
        return outputs


@torch.inference_mode()
def _done(work: Callable[[Item], Output], item: Item) -> Output:
    cores.take_helpers()
    try:
        return work(item)
    finally:
        cores.dismiss_helpers()
