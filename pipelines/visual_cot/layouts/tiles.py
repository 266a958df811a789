"""Crops as a model's own tiles, which is how it was trained to see detail."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np
from PIL.Image import Image, new

from ..focus import Array
from ..results import Step

Tiles = tuple[tuple[Image, ...], ...]  # rows

MOST_ROWS = 6  # that SmolVLM has marks for; so many columns too
STRETCH = 1.4  # how far a crop may be squeezed into one tile, or be from square, and stay whole


def in_reading_order(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: (step.region.y0, step.region.x0))


def tiles_of(crops: Sequence[Image], tile: int) -> Tiles:
    """A grid must be whole: tiles that don't make one are stacked, and blanks fill it up."""
    rows = [row for crop in crops for row in _split(crop, *grid_for(crop.size, tile))]
    if len({len(row) for row in rows}) == 1 and len(rows) <= MOST_ROWS:
        return tuple(rows)
    tiles = [each for row in rows for each in row]
    columns = math.ceil(len(tiles) / MOST_ROWS)
    tiles += [new("RGB", (tile, tile), "white")] * (-len(tiles) % columns)
    return tuple(tuple(tiles[at : at + columns]) for at in range(0, len(tiles), columns))


def maps_of(crops: Sequence[Image], tile: int, stacked: Array) -> list[Array]:
    """A map for each crop, from the square ones of `tiles_of(crops)`, one below another."""
    maps = iter(stacked.reshape(-1, stacked.shape[1], stacked.shape[1]))
    grids = (grid_for(crop.size, tile) for crop in crops)
    return [np.block([list(islice(maps, columns)) for _ in range(rows)]) for columns, rows in grids]


def grid_for(size: tuple[int, int], tile: int) -> tuple[int, int]:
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
