"""What a running server holds: its settings, its models and its ways to get images."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Annotated, cast

from fastapi import Depends, Request

from ..models.engine import Capability
from ..models.engines import Sleeper, check_alive, check_health, load_engine
from ..models.errors import EngineUnavailable, NotFound
from ..pipelines.visual_cot import VisionModel
from .pool.gpu_budget import budget_of
from .pool.infill_roles import InfillRoles
from .pool.judge_roles import JudgeRoles
from .pool.slots import FIRST_PAUSE, Slot, Slots
from .pool.traffic import Traffic
from .pool.trained_models import TrainedModels
from .service.images import ImageSources
from .settings import Settings
from .storage.catalog import Catalog
from .storage.files import Files

if TYPE_CHECKING:
    from .jobs.queue import Queue

DRAIN_SECONDS = 300  # that requests in flight get before the GPU is lent: one may be an infill


class Runtime:
    def __init__(self, settings: Settings, *, lazy: bool = False) -> None:
        """A `lazy` runtime serves one command: it loads a model at need, while the caller waits."""
        self.settings, self.lazy = settings, lazy
        self.budget = None if lazy else budget_of(settings)  # a command loads only what it needs
        if self.budget:
            self.budget.check()
        self.traffic = Traffic(settings.max_requests)
        self.files = Files(settings.data_dir / "files")
        self.images = ImageSources(settings, self.files)
        self.served = Slot(
            lambda: VisionModel.of(load_engine(settings.engine_spec()), settings.dialect),
            name=settings.model or settings.engine_url or "the default model",
            setting="--engine-url" if settings.engine_url else "--model",
            pause=0 if settings.engine_url else FIRST_PAUSE,
        )
        self.slots = Slots(lambda: None if lazy else self.served)
        self.catalog = Catalog(
            settings.data_dir / "models", lambda: (model := self.served.loaded) and model.engine
        )
        self.trained = TrainedModels(self)
        self._lending = asyncio.Lock()
        self.infilling = InfillRoles(self)
        self.judging = JudgeRoles(self)
        self._jobs: Queue | None = None
        if not lazy:  # a data folder that can't be used is refused before the server listens
            self._jobs = self.jobs

    @property
    def jobs(self) -> "Queue":
        """Opened at first use, so that a command without a job never pays for the database."""
        from .jobs.queue import Queue

        self._jobs = self._jobs or Queue(self)
        return self._jobs

    async def start(self) -> None:
        if not self.lazy:
            self.served.start()
            self.infilling.start()
            self.jobs.start()

    async def close(self) -> None:
        if self._jobs:  # first, or a running job would fail with its engine
            await self._jobs.close()
        await self.infilling.close()
        await self.judging.close()
        await self.trained.shelf.close()
        if model := self.served.loaded:
            await model.engine.close()

    async def base(self) -> VisionModel:
        """The model that the operator named, even while its GPU is lent."""
        return await self.served.get() if self.lazy else self.served.now()

    def check_alive(self) -> None:
        if model := self.served.loaded:
            check_alive(model.engine)

    async def check(self) -> None:
        """Raise `EngineUnavailable` unless the served engine is loaded and alive."""
        await check_health(self.served.now().engine)

    async def model(self, name: str | None = None) -> VisionModel:
        """The model that a request names: the served one, or one that a job has made."""
        model = await self.base()
        if self._lending.locked():
            message = "The GPU is lent to a training job. The model is back when that ends."
            raise EngineUnavailable(message, code="gpu_lent")
        if name is None or name == model.engine.name:
            return model
        if entry := await asyncio.to_thread(self.catalog.find, name):
            return await self.trained.model(entry, model)
        message = (
            f"There is no model {name!r} here. This server has {model.engine.name!r}, and "
            "GET /v1/models lists those that its jobs have made."
        )
        raise NotFound(message, param="model", code="model_not_found")

    @asynccontextmanager
    async def lending_gpu(self) -> AsyncIterator[None]:
        """Put an engine that can sleep to sleep for the block. `model` is refused meanwhile."""
        model = self.served.loaded
        if not (model and model.can(Capability.SLEEP)):
            yield
            return
        engine = cast(Sleeper, model.engine)
        async with self._lending:
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await self.traffic.quiet()
            await self.trained.shelf.keep_only(set())
            try:
                await engine.sleep()
                yield
            finally:
                await asyncio.shield(engine.wake())


async def _runtime(request: Request) -> Runtime:
    return request.app.state.runtime


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
