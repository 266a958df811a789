"""The locators that don't look at the image, which show what looking is worth."""

import random

from ....models.errors import InputError
from ....models.types import Size
from ...boxes import Box
from ..run import Run
from .base import Found, Locator, Query, Traits


async def _center(run: Run, query: Query) -> list[Found]:
    """Table 4: the middle of the image, at half its width and height."""
    width, height = query.size
    return [Found(Box.around(width / 2, height / 2, width / 2, height / 2))]


async def _anywhere(run: Run, query: Query) -> list[Found]:
    """Table 4: a random box, with sides from a tenth to half of the image's."""
    draw = random.Random(run.options.decoding.seed).uniform
    width, height = (side * draw(0.1, 0.5) for side in query.size)
    x, y = draw(0, query.size[0] - width), draw(0, query.size[1] - height)
    return [Found(Box(x, y, x + width, y + height))]


async def _given(run: Run, query: Query) -> list[Found]:
    assert query.box is not None
    return [Found(query.box)]


def within(box: Box, size: Size) -> Box:
    """A caller's box, clipped to the image."""
    if box.width <= 0 or box.height <= 0:
        raise InputError("A box is [x0, y0, x1, y1], with x0 < x1 and y0 < y1.", param="box")
    if max(box) <= 1 and any(edge % 1 for edge in box):
        raise InputError("A box is in pixels, not in fractions of the image.", param="box")
    if not box.clipped(size).area:
        raise InputError(f"The box lies outside the {size[0]} × {size[1]} image.", param="box")
    return box.clipped(size)


CENTER = Locator("center", "The middle of the image", _center, Traits(is_control=True))
RANDOM = Locator("random", "A random box", _anywhere, Traits(is_control=True))
GIVEN = Locator("given", "The true box", _given, Traits(is_control=True))
