"""Frames of reference: the only place where a model's coordinates meet pixels."""

from dataclasses import dataclass
from typing import Literal

from ....models.types import Size
from ...boxes import Box

Coordinates = tuple[float, float, float, float]  # in a model's own units and order


@dataclass(frozen=True)
class Frame:
    """Coordinates run from 0 to `span` over the image, or over the centred square it is padded to.

    Without a span they count pixels of the view, the resized image that the model was shown.
    """

    span: float | None
    padded: bool = False
    order: Literal["xyxy", "yxyx"] = "xyxy"

    def to_box(self, coordinates: Coordinates, size: Size, view: Size) -> Box:
        x0, y0, x1, y1 = self._reordered(coordinates)
        (left, top), (unit_x, unit_y) = self._origin(size), self._units(size, view)
        return Box(left + x0 * unit_x, top + y0 * unit_y, left + x1 * unit_x, top + y1 * unit_y)

    def from_box(self, box: Box, size: Size, view: Size) -> Coordinates:
        (left, top), (unit_x, unit_y) = self._origin(size), self._units(size, view)
        x0, x1 = (box.x0 - left) / unit_x, (box.x1 - left) / unit_x
        y0, y1 = (box.y0 - top) / unit_y, (box.y1 - top) / unit_y
        return self._reordered((x0, y0, x1, y1))

    def extent(self, size: Size) -> Box:
        """All that the frame covers, padding included."""
        (left, top), (width, height) = self._origin(size), self._covered(size)
        return Box(left, top, left + width, top + height)

    def _covered(self, size: Size) -> Size:
        return (max(size), max(size)) if self.padded else size

    def _origin(self, size: Size) -> tuple[int, int]:
        width, height = self._covered(size)
        return -((width - size[0]) // 2), -((height - size[1]) // 2)

    def _units(self, size: Size, view: Size) -> tuple[float, float]:
        width, height = self._covered(size)
        return width / (self.span or view[0]), height / (self.span or view[1])

    def _reordered(self, coordinates: Coordinates) -> Coordinates:
        a, b, c, d = coordinates
        return (a, b, c, d) if self.order == "xyxy" else (b, a, d, c)
