"""The illustrator protocol: text to images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from ..embedders.protocol import TextReader


@dataclass(frozen=True, eq=False)
class Brief:
    """One image to draw. Its seed alone decides its noise, whatever shares its batch."""

    prompt: str
    seed: int
    start: Image | None = None  # pixels to begin from, in place of pure noise
    strength: float = 0.7  # how much of `start` is redrawn, from 0 to 1


class Illustrator(TextReader, Protocol):
    async def draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        """An image for each brief, or None where the model's safety checker withheld it."""
        ...


@dataclass(frozen=True)
class IllustratorSpec:
    """What to load. Whatever is None is chosen to suit the model and the machine."""

    model: str  # a hub name or a folder
    device: str | None = None
    steps: int | None = None
    guidance: float | None = None
    size: int | None = None  # the side of its square images, in pixels
    batch_size: int = 4
