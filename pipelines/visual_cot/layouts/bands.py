"""The few lines of a crop that an answer was read from.

A tile is a fixed number of tokens however much print it holds, so a few lines read better than
many. The band is stretched to one tile, and spans the crop: a narrower window cuts through words.
"""

import math
from collections.abc import Sequence

from ....models.engine import Picture
from ....models.families import Family
from ...boxes import Box
from ..focus import Array, foci, windows
from ..marks import marks_in
from ..results import Step
from ..sampler import Sampler
from .tiles import in_reading_order, maps_of

HEIGHT = 0.4  # of the crop's, or of a tile's if that is more
_STRIDE = 1 / 8  # of the crop's height. Questions about the same lines then share a tile.


def band_in(steps: Sequence[Step], attention: Array, family: Family) -> tuple[Box, Box]:
    """The box and the band, in the image's pixels. `attention` is over the steps' tiles."""
    steps = in_reading_order(steps)
    maps = maps_of([step.crop for step in steps], family.tile, attention)
    step, weights = max(zip(steps, maps, strict=True), key=lambda pair: pair[1].sum())
    size, marks = step.crop.size, marks_in(Picture(step.crop).view(family))
    height = min(round(HEIGHT * max(size[1], family.tile)), size[1])
    bands = windows(size, (size[0], height), (size[0], math.ceil(_STRIDE * size[1])))
    focus = next(foci(weights**2, marks, size, bands))  # a peak here is the answer, not a stray
    # Only its blank ends are left out, and no more than leaves it as wide as it is high.
    lines = Sampler(shape="fitted").region(focus.box, size, height, focus.context)
    corner = step.region.x0, step.region.y0
    return focus.box.moved(*corner), lines.moved(*corner)
