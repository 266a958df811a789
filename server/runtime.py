"""What a running server holds: its settings, its models and its ways to get images."""

from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from ..models.engines import load_engine
from ..models.errors import NotFound
from ..pipelines.visual_cot import VisionModel
from .files import Files
from .infilling import InfillRoles
from .judging import JudgeRoles
from .settings import Settings
from .slots import Slot
from .sources import ImageSources
from .traffic import Traffic

if TYPE_CHECKING:
    from .jobs.queue import Queue


class Runtime:
    def __init__(self, settings: Settings, *, lazy: bool = False) -> None:
        """A `lazy` runtime serves one command: it loads a model at need, while the caller waits."""
        self.settings, self.lazy = settings, lazy
        self.traffic = Traffic(settings.max_requests)
        self.files = Files(settings.data_dir / "files")
        self.images = ImageSources(settings, self.files)
        self.served = Slot(
            lambda: VisionModel.of(load_engine(settings.engine_spec()), settings.dialect),
            name=settings.model or settings.engine_url or "the default model",
            setting="--engine-url" if settings.engine_url else "--model",
            persistent=bool(settings.engine_url),
        )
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
        if model := self.served.loaded:
            await model.engine.close()

    async def model(self, name: str | None = None) -> VisionModel:
        """The model that a request names. Only the operator decides what is loaded."""
        model = await self.served.get() if self.lazy else self.served.now()
        if name not in (None, model.engine.name):
            message = f"There is no model {name!r} here. This server has {model.engine.name!r}."
            raise NotFound(message, param="model", code="model_not_found")
        return model


async def _runtime(request: Request) -> Runtime:
    return request.app.state.runtime


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
