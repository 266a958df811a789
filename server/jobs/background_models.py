"""Infilling's models as a job uses them: each call first gives way to interactive requests."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from PIL.Image import Image

from ...models.engine import Completion, Decoding, Delta, Engine, Message
from ...models.illustrators import Brief, Illustrator
from ...pipelines.infilling import Models
from .kind import Context


def yielding(models: Models, context: Context) -> Models:
    return Models(
        _YieldingEngine(models.writer, context),
        models.embedder,
        _YieldingEngine(models.captioner, context) if models.captioner else None,
        _YieldingIllustrator(models.illustrator, context) if models.illustrator else None,
    )


class _YieldingEngine:
    def __init__(self, engine: Engine, context: Context) -> None:
        self._engine, self._context = engine, context
        self.name, self.revision = engine.name, engine.revision
        self.family, self.capabilities = engine.family, engine.capabilities

    async def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        await self._context.turn()
        async with aclosing(self._engine.generate(messages, decoding)) as outputs:
            async for output in outputs:
                yield output

    async def close(self) -> None:
        """The engine is the server's to close."""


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
