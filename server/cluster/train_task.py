"""A stage of training as a Ray task, on whichever machine has the GPUs free."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError

from ...models.training.launch import on_this_machine
from ...models.training.plan import Plan
from ...pipelines.visual_cot import VisionModel
from ..jobs.kinds.train.job import TrainJob
from .calls import TRIES


async def on_any_machine(plan: Plan) -> int:
    """If that machine dies, Ray runs the task again, and it goes on from its last checkpoint."""
    gpus = 0 if plan.on_cpu else plan.processes
    task = _train.options(num_gpus=gpus, max_retries=TRIES - 1).remote(
        plan.model_copy(update={"gpu": 0})  # of those that Ray shows the task
    )
    try:
        return await task
    except (OutOfMemoryError, WorkerCrashedError, NodeDiedError):
        return -signal.SIGKILL
    except asyncio.CancelledError:
        ray.cancel(task, force=True)  # the training processes end with their parent
        await asyncio.to_thread(ray.wait, [task], timeout=30)
        raise


@ray.remote(max_calls=1)
def _train(plan: Plan) -> int:
    return asyncio.run(on_this_machine(plan))


class TrainElsewhere(TrainJob):
    launcher = staticmethod(on_any_machine)

    def _lending_for_training(self) -> AbstractAsyncContextManager[None]:
        """Training has GPUs of its own, so the replica goes on answering."""
        return nullcontext()

    @asynccontextmanager
    async def _tried(self, folder: Path, is_adapter: bool) -> AsyncIterator[VisionModel]:
        """A whole checkpoint is scored on this replica, and only for that is its GPU lent."""
        loan = nullcontext() if is_adapter else self.context.resources.pool.lending_gpu()
        async with loan, super()._tried(folder, is_adapter) as model:
            yield model
