"""Infilling's models as a job uses them: each call first gives way to interactive requests."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from PIL.Image import Image

from ...models.adapted import AdaptedEngine
from ...models.engine import Engine
from ...models.illustrators import Brief, Illustrator
from ...pipelines.infilling import Models
from .kind import Context


def yielding(models: Models, context: Context) -> Models:
    return Models(
        _yielding(models.writer, context),
        models.embedder,
        _yielding(models.captioner, context) if models.captioner else None,
        _YieldingIllustrator(models.illustrator, context) if models.illustrator else None,
    )


def _yielding(engine: Engine, context: Context) -> Engine:
    @asynccontextmanager
    async def in_turn() -> AsyncIterator[Engine]:
        await context.turn()
        yield engine

    return AdaptedEngine(engine, engine.name, revision=engine.revision, lease=in_turn)


class _YieldingIllustrator:
    def __init__(self, illustrator: Illustrator, context: Context) -> None:
        self._illustrator, self._context = illustrator, context
        self.name, self.max_tokens = illustrator.name, illustrator.max_tokens

    async def draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        size, images = self._context.settings.diffusion_batch_size, list[Image | None]()
        for start in range(0, len(briefs), size):
            await self._context.turn()
            images += await self._illustrator.draw(briefs[start : start + size])
        return images

    async def truncates(self, text: str) -> bool:
        return await self._illustrator.truncates(text)
