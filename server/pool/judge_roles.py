"""The roles that benchmarks score with."""

from collections.abc import Awaitable, Callable
from functools import partial

from ...models.embedders import Embedder, load_embedder
from ...models.engine import Engine
from ...models.engines import load_engine
from ...models.errors import InputError
from ...pipelines.visual_cot import VisionModel
from ..settings import Settings
from .model_pool import ModelPool
from .roles import Source, engine_spec


def judge(settings: Settings) -> Source[Engine | None]:
    """None where the served model is the judge."""
    name, url, served = settings.judge, settings.judge_url, engine_spec(settings)

    def load() -> Engine | None:
        if url:
            return load_engine(served.at(url, settings.judge_api_key, name))
        if name is None or name in ("served", settings.model):
            return None
        return load_engine(served.embedded(name, settings.side_device))

    return Source(load, name or url or "the judge", "--judge-url" if url else "--judge")


def scorer(settings: Settings) -> Source[Embedder]:
    load = partial(load_embedder, settings.scorer, settings.side_device)
    return Source(load, settings.scorer, "--scorer")


def is_judged(settings: Settings, asked: bool | None) -> bool:
    """A request that does not say leaves it to the settings."""
    is_set = bool(settings.judge or settings.judge_url)
    if asked and not is_set:
        message = "This server has no judge. Start it with --judge or --judge-url."
        raise InputError(message, param="judge", code="unsupported")
    return is_set and asked is not False


async def judge_for(
    pool: ModelPool, asked: bool | None, served: Callable[[], Awaitable[VisionModel]] | None = None
) -> Engine | None:
    if not is_judged(pool.settings, asked):
        return None
    return await pool.get(judge) or (await (served or pool.served.get)()).engine
