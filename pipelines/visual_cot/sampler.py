"""The visual sampler of the paper's section 4: from a box to the region that is cut out."""

from dataclasses import dataclass

from ...models.types import Size
from ..boxes import Box
from ..types import Shape

MARGIN = 1.2  # a fitted region's sides, over its box's


@dataclass(frozen=True)
class Sampler:
    """`expand` and `center` are the two switches of the paper's Table 5."""

    min_size: int | None = None  # the region's least side, twice res_half; None: the model's own
    expand: bool = True  # grow a small region to `min_size`
    center: bool = True  # move a region that sticks out back inside, instead of cutting it off
    shape: Shape | None = None  # None: the model's own, but a square if any of the above is set

    def region(self, box: Box, size: Size, own_min_size: int, context: Box | None = None) -> Box:
        """The region around a box that meets the image. It is clipped where it can't fit.

        A coarse box comes with the `context` that should be shown around it.
        """
        is_fitted, context = self.shape == "fitted", context if self.expand else None
        if context and not is_fitted:
            own_min_size = max(own_min_size, round(context.height))
        least = (self.min_size or own_min_size) if self.expand else 1
        if is_fitted:
            box = context or Box.around(*box.center, MARGIN * box.width, MARGIN * box.height)
        x0, y0, x1, y1 = box.pixels()
        width, height = max(x1 - x0, least), max(y1 - y0, least)
        if not is_fitted:
            width = height = max(width, height)
        left, top = (x0 + x1 - width) // 2, (y0 + y1 - height) // 2
        if self.center:
            left, top = max(min(left, size[0] - width), 0), max(min(top, size[1] - height), 0)
        return Box(left, top, left + width, top + height).clipped(size)
