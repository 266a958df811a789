"""One story's given steps, drawn once for all its hidden steps and methods."""

import asyncio
from collections.abc import Sequence

from PIL.Image import Image

from ....models.illustrators import Brief, Illustrator
from ...datasets import Story


class Sketchbook:
    """An illustrator that keeps what it drew from noise for the story's own texts."""

    def __init__(self, illustrator: Illustrator, story: Story) -> None:
        self.name, self.max_tokens = illustrator.name, illustrator.max_tokens
        self._illustrator, self._texts = illustrator, {step.text for step in story.steps}
        self._kept: dict[tuple[str, int], Image | None] = {}
        self._drawing = asyncio.Lock()  # trials of one story overlap, and ask for the same

    async def draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        if any(brief.start or brief.prompt not in self._texts for brief in briefs):
            return await self._illustrator.draw(briefs)
        async with self._drawing:
            if new := {_key(brief): brief for brief in briefs if _key(brief) not in self._kept}:
                images = await self._illustrator.draw(list(new.values()))
                self._kept.update(zip(new, images, strict=True))
        return [self._kept[_key(brief)] for brief in briefs]

    async def truncates(self, text: str) -> bool:
        return await self._illustrator.truncates(text)


def _key(brief: Brief) -> tuple[str, int]:
    return brief.prompt, brief.seed
