"""The models that benchmarks score with, each loaded when a job first needs it."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, SecretStr

from ...models.embedders import load_embedder
from ...models.engine import Engine
from ...models.engines import load_engine
from ...models.errors import InputError

if TYPE_CHECKING:
    from ..runtime import Runtime


class JudgeSettings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    judge: str | None = None
    """Grades a benchmark's answers: a hub name, a folder, `served`, or a name at `judge_url`."""
    judge_url: str | None = None
    """An OpenAI-compatible server to use as the judge."""
    judge_api_key: SecretStr | None = None
    """That server's key."""
    scorer: str = "sentence-transformers/all-mpnet-base-v2"
    """The infill benchmark's encoder. It must not be the embedder that chooses."""


class JudgeRoles:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime, self._settings = runtime, runtime.settings
        settings, slot = runtime.settings, runtime.slots.of
        self._device = settings.infill_device or settings.device
        self.judge = slot(
            self._load_judge,
            settings.judge or settings.judge_url or "the judge",
            "--judge-url" if settings.judge_url else "--judge",
        )
        self.scorer = slot(
            lambda: load_embedder(settings.scorer, self._device), settings.scorer, "--scorer"
        )

    def is_wanted(self, asked: bool | None) -> bool:
        """Whether a job is judged. A request that does not say leaves it to the settings."""
        is_set = bool(self._settings.judge or self._settings.judge_url)
        if asked and not is_set:
            message = "This server has no judge. Start it with --judge or --judge-url."
            raise InputError(message, param="judge", code="unsupported")
        return is_set and asked is not False

    async def engine(self, asked: bool | None) -> Engine | None:
        if not self.is_wanted(asked):
            return None
        return await self.judge.get() or (await self._runtime.served.get()).engine

    async def close(self) -> None:
        if judge := self.judge.loaded:
            await judge.close()

    def _load_judge(self) -> Engine | None:
        """None where the served model is the judge."""
        settings, served = self._settings, self._settings.engine_spec()
        if settings.judge_url:
            spec = served.at(settings.judge_url, settings.judge_api_key, settings.judge)
            return load_engine(spec)
        if settings.judge is None or settings.judge in ("served", settings.model):
            return None
        return load_engine(served.embedded(settings.judge, self._device))
