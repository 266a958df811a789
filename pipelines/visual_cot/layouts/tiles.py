"""Crops as a model's own tiles, which is how it was trained to see detail.

A tile is a fixed number of tokens however much print it holds, so a few lines read better than
many. A band is stretched to one tile, and spans the crop: a narrower window cuts through words.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
from PIL.Image import Image, new

from ....models.engine import Message, Picture, pictures_in
from ....models.families import Family
from ...boxes import Box
from ..conversation import Conversation
from ..focus import Array, foci, windows
from ..marks import marks_in
from ..results import Step
from ..sampler import Sampler
from .base import BandLayout

Tiles = tuple[tuple[Image, ...], ...]  # rows

STRETCH = 1.4  # how far a crop may be squeezed into one tile, or be from square, and stay whole
BAND_HEIGHT = 0.4  # of the crop's, or of a tile's if that is more
_BAND_STRIDE = 1 / 8  # of the crop's height. Questions about the same lines then share a tile.


class NativeTiles(BandLayout):
    def turns(self, steps: Sequence[Step]) -> list[Message]:
        tiled, ordered = self.conversation, _in_reading_order(steps)
        for index in sorted({step.image_index for step in steps}):
            own = [step.crop for step in ordered if step.image_index == index]
            tiled = _with_tiles(tiled, index, tiles_of(own, self.model.engine.family))
        return tiled.asking(self.question)

    def band(self, steps: Sequence[Step], attention: Array) -> tuple[Box, Box]:
        steps, family = _in_reading_order(steps), self.model.engine.family
        maps = _maps_of([step.crop for step in steps], family.tile, attention)
        step, weights = max(zip(steps, maps, strict=True), key=lambda pair: pair[1].sum())
        size, marks = step.crop.size, marks_in(Picture(step.crop).view(family))
        height = min(round(BAND_HEIGHT * max(size[1], family.tile)), size[1])
        bands = windows(size, (size[0], height), (size[0], math.ceil(_BAND_STRIDE * size[1])))
        focus = next(foci(weights**2, marks, size, bands))  # a peak here is the answer, no stray
        # Only its blank ends are left out, and no more than leaves it as wide as it is high.
        lines = Sampler(shape="fitted").region(focus.box, size, height, focus.context)
        corner = step.region.x0, step.region.y0
        return focus.box.moved(*corner), lines.moved(*corner)

    def band_turns(self, band: Step) -> list[Message]:
        tiled = _with_tiles(self.conversation, band.image_index, ((band.crop,),))
        return tiled.asking(self.question)


def _with_tiles(conversation: Conversation, index: int, tiles: Tiles) -> Conversation:
    """A picture of an earlier turn is shown again with them, so that the turns stay cached."""
    if index >= len(pictures_in(conversation.history)):
        return conversation.changing(index, tiles=tiles)
    again = replace(conversation.pictures[index], tiles=tiles)
    return replace(conversation, lead=(*conversation.lead, again))


def _in_reading_order(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: (step.region.y0, step.region.x0))


def tiles_of(crops: Sequence[Image], family: Family) -> Tiles:
    """A grid must be whole: tiles that don't make one are stacked, and blanks fill it up."""
    rows = [row for crop in crops for row in _split(crop, *_grid_for(crop.size, family.tile))]
    if len({len(row) for row in rows}) == 1 and len(rows) <= family.most_rows:
        return tuple(rows)
    tiles = [each for row in rows for each in row]
    columns = math.ceil(len(tiles) / family.most_rows)
    tiles += [new("RGB", (family.tile, family.tile), "white")] * (-len(tiles) % columns)
    return tuple(tuple(tiles[at : at + columns]) for at in range(0, len(tiles), columns))


def _maps_of(crops: Sequence[Image], tile: int, stacked: Array) -> list[Array]:
    """A map for each crop, from the square ones of `tiles_of(crops)`, one below another."""
    maps = iter(stacked.reshape(-1, stacked.shape[1], stacked.shape[1]))
    grids = (_grid_for(crop.size, tile) for crop in crops)
    return [np.block([list(islice(maps, columns)) for _ in range(rows)]) for columns, rows in grids]


def _grid_for(size: tuple[int, int], tile: int) -> tuple[int, int]:
    """Columns and rows. A seam cuts through words, so there is one at most, and only if needed."""
    if max(size) <= STRETCH * max(tile, min(size)):
        return 1, 1
    return (2, 1) if size[0] >= size[1] else (1, 2)


def _split(crop: Image, columns: int, rows: int) -> Tiles:
    if columns == rows == 1:
        return ((crop,),)
    xs, ys = (
        np.linspace(0, side, count + 1).round().tolist()
        for side, count in ((crop.width, columns), (crop.height, rows))
    )
    return tuple(
        tuple(crop.crop((x0, y0, x1, y1)) for x0, x1 in pairwise(xs)) for y0, y1 in pairwise(ys)
    )
