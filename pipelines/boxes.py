"""A rectangle in pixels of the upright original image."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..models.types import Size


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @classmethod
    def union(cls, boxes: Iterable["Box"]) -> "Box":
        x0, y0, x1, y1 = zip(*boxes, strict=True)
        return cls(min(x0), min(y0), max(x1), max(y1))

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def center(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def area(self) -> float:
        """Zero for an empty or inverted box."""
        return max(self.width, 0) * max(self.height, 0)

    def intersection(self, other: "Box") -> "Box":
        """Has no area where the two don't meet."""
        return Box(
            max(self.x0, other.x0),
            max(self.y0, other.y0),
            min(self.x1, other.x1),
            min(self.y1, other.y1),
        )

    def clipped(self, size: Size) -> "Box":
        return self.intersection(Box(0, 0, *size))

    def moved(self, x: float, y: float) -> "Box":
        return Box(self.x0 + x, self.y0 + y, self.x1 + x, self.y1 + y)

    def holds(self, other: "Box") -> bool:
        return self.intersection(other) == other

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def pixels(self) -> tuple[int, int, int, int]:
        """With each edge on the nearest pixel boundary. A sliver keeps the pixel that it is in."""
        (x0, x1), (y0, y1) = _snapped(self.x0, self.x1), _snapped(self.y0, self.y1)
        return x0, y0, x1, y1


def _snapped(start: float, end: float) -> tuple[int, int]:
    if round(start) == round(end) and start < end:
        return math.floor(start), math.floor(start) + 1
    return round(start), round(end)
