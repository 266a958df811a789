"""A page that lies on its side or its head, and the way between it and the page turned upright."""

from dataclasses import dataclass

from PIL.Image import Image, Transpose

from ...models.types import Size
from ..boxes import Box

_TRANSPOSES = {1: Transpose.ROTATE_90, 2: Transpose.ROTATE_180, 3: Transpose.ROTATE_270}


@dataclass(frozen=True)
class Turn:
    size: Size  # of the page as the user sees it
    quarters: int = 0  # anticlockwise, that make its text upright

    def image(self, image: Image) -> Image:
        return image.transpose(_TRANSPOSES[self.quarters]) if self.quarters else image

    def onto(self, box: Box) -> Box:
        """From the user's pixels to those of the turned page."""
        width, height = self.size
        for _ in range(self.quarters):
            box, width, height = Box(box.y0, width - box.x1, box.y1, width - box.x0), height, width
        return box

    def back(self, box: Box) -> Box:
        turned = self.size[::-1] if self.quarters % 2 else self.size
        return Turn(turned, -self.quarters % 4).onto(box)
