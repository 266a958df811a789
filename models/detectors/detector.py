"""What a pipeline asks of a detector."""

from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from ..ocr import Edges


@dataclass(frozen=True)
class Detection:
    edges: Edges
    score: float  # from 0 to 1


class Detector(Protocol):
    name: str

    async def detect(self, image: Image, thing: str) -> list[Detection]:
        """Every match, best first. There is none for a thing that is not there."""
        ...
