"""The visual sampler of the paper's section 4: from a box to the region that is cut out."""

from dataclasses import dataclass

from ...models.families import Size
from ..boxes import Box


@dataclass(frozen=True)
class Sampler:
    """`expand` and `center` are the two switches of the paper's Table 5."""

    min_size: int | None = None  # the square's least side, twice res_half; None: the model's own
    expand: bool = True  # grow a small square to `min_size`
    center: bool = True  # move a square that sticks out back inside, instead of cutting it off

    def region(self, box: Box, size: Size, default_min_size: int) -> Box:
        """The square around a box that meets the image. It is clipped where it can't fit."""
        x0, y0, x1, y1 = box.pixels()
        least = (self.min_size or default_min_size) if self.expand else 1
        side = max(x1 - x0, y1 - y0, least)
        left, top = (x0 + x1 - side) // 2, (y0 + y1 - side) // 2
        if self.center:
            left, top = max(min(left, size[0] - side), 0), max(min(top, size[1] - side), 0)
        return Box(left, top, left + side, top + side).clipped(size)
