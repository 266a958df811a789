"""Builds, starts and closes what a process holds: its resources and its queue of jobs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .pool.model_pool import ModelPool
from .service.resources import MakePool, Resources
from .settings import Settings
from .settings.mode import SERVER, Mode

if TYPE_CHECKING:
    from .jobs.queue import Queue


def _local_queue(resources: Resources) -> "Queue":
    from .jobs.queue import Queue  # a command without a job never pays for the database

    return Queue(resources)


class Runtime:
    def __init__(
        self,
        settings: Settings,
        mode: Mode = SERVER,
        make_pool: MakePool = ModelPool,
        make_queue: Callable[[Resources], "Queue"] = _local_queue,
    ) -> None:
        self.resources, self._make_queue = Resources.of(settings, mode, make_pool), make_queue
        # A data folder that can't be used is refused before the server listens.
        self._jobs = None if mode.runs_own_jobs_only else make_queue(self.resources)

    @property
    def jobs(self) -> "Queue":
        self._jobs = self._jobs or self._make_queue(self.resources)
        return self._jobs

    async def start(self) -> None:
        mode, pool = self.resources.mode, self.resources.pool
        if not mode.loads_at_need:
            pool.served.start()
            pool.preload()
        if not mode.runs_own_jobs_only:
            self.jobs.start()

    async def close(self) -> None:
        if self._jobs:  # first, or a running job would fail with its engine
            await self._jobs.close()
        await self.resources.pool.close()
