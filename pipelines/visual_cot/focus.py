"""From a coarse map of where a model looks to boxes, and the parts of the image to show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...models.types import Size
from ..boxes import Box
from .dialects.frames import Frame

CONTEXT = (0.6, 0.4)  # of the image's long side: a map is coarse, and text runs across
STRIDE = 1 / 12  # of the long side. Questions about one place then share a crop, and its features.
_RIM = 0.7  # what a window's edge counts for, against its middle
_FINE = 8  # samples along a cell
_BORDER = 1 / 40  # of the view's side, left around the marks in a window

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Focus:
    box: Box  # around the centre of the attention near a peak, and as large as its spread
    context: Box  # the window that holds the most attention, without its blank margins
    share: float  # of all the attention, in that window and in no earlier one


def context_size(size: Size, least: int) -> Size:
    """The window that is shown around a coarse box. `least` is the model's least crop."""
    width, height = (round(share * max(size)) for share in CONTEXT)
    return min(max(width, least), size[0]), min(max(height, least), size[1])


def windows(size: Size, window: Size, stride: Size) -> list[Box]:
    """In reading order, evenly spread from edge to edge, and at most `stride` apart."""
    lefts, tops = (
        np.linspace(0, whole - part, math.ceil((whole - part) / step) + 1).round().tolist()
        for whole, part, step in zip(size, window, stride, strict=True)
    )
    return [Box(x, y, x + window[0], y + window[1]) for y in tops for x in lefts]


def contexts(size: Size, least: int) -> list[Box]:
    """Every window that a map can lead to."""
    step = max(round(STRIDE * max(size)), 1)
    return windows(size, context_size(size, least), (step, step))


def foci(
    weights: Array, marks: Array, size: Size, candidates: list[Box], *, padded: bool = False
) -> Iterator[Focus]:
    """The windows that a [rows, columns] map points to, best first, until all have been shown.

    `marks` is a map of the same view, on a grid of its own, of how much there is to see.
    """
    grid = weights.shape[1], weights.shape[0]
    extent = Frame(span=None, padded=padded).extent(size)
    xs, ys = (
        start + (np.arange(cells * _FINE) + 0.5) * length / (cells * _FINE)
        for start, length, cells in zip(
            extent[:2], (extent.width, extent.height), grid, strict=True
        )
    )
    fine = np.kron(weights + 1e-12, np.ones((_FINE, _FINE))) * _inside(Box(0, 0, *size), xs, ys)
    rows, columns = (np.arange(n) * m // n for n, m in zip(fine.shape, marks.shape, strict=True))
    marks = marks[np.ix_(rows, columns)]
    fine *= marks
    if not fine.any():  # a sliver between two samples
        yield Focus(Box(0, 0, *size), Box(0, 0, *size), 1.0)
        return
    fine /= fine.sum()
    cell = extent.width / grid[0], extent.height / grid[1]
    while candidates:
        # The root favours a window over a broad patch of attention to one over a lone spike.
        tempered = np.sqrt(fine)
        window = max(candidates, key=lambda each, mass=tempered: _held(mass, each, xs, ys))
        if not (shown := fine * _inside(window, xs, ys)).any():
            return
        marked = (shown > 0) & (marks > 0.5)
        if marked.any():  # the peak stays in, however faint the print there
            marked |= shown == shown.max()
        context = _around(marked, xs, ys, extent).intersection(window)
        box = _spread(shown * _inside(context, xs, ys), xs, ys, cell).intersection(context)
        yield Focus(box, context, float(shown.sum()))
        fine -= shown
        candidates = [each for each in candidates if not is_same_place(each, window)]


def is_same_place(a: Box, b: Box) -> bool:
    return a.iou(b) >= 0.5


def _inside(box: Box, xs: Array, ys: Array) -> NDArray[np.bool_]:
    return np.outer((box.y0 <= ys) & (ys < box.y1), (box.x0 <= xs) & (xs < box.x1))


def _around(marked: NDArray[np.bool_], xs: Array, ys: Array, view: Box) -> Box:
    """The marks, with a border. If there are none, the whole view."""
    if not marked.any():
        return view
    across, down = xs[marked.any(0)], ys[marked.any(1)]
    x, y = _BORDER * view.width, _BORDER * view.height
    return Box(*Box(across[0] - x, down[0] - y, across[-1] + x, down[-1] + y).pixels())


def _held(mass: Array, window: Box, xs: Array, ys: Array) -> float:
    across, down = (
        (np.abs(offsets) < 1) * (1 - (1 - _RIM) * offsets**2)
        for offsets in (
            (xs - window.center[0]) / (window.width / 2),
            (ys - window.center[1]) / (window.height / 2),
        )
    )
    return float(down @ mass @ across)


def _spread(mass: Array, xs: Array, ys: Array, cell: tuple[float, float]) -> Box:
    """The peak alone often lies on blank paper beside what is read, so its neighbours count too."""
    rows, columns = np.nonzero(mass == mass.max())
    peak = (
        xs[columns[rows == rows[0]][:_FINE]].mean(),
        ys[rows[columns == columns[0]][:_FINE]].mean(),
    )
    near = mass * _inside(Box.around(*peak, 5 * cell[0], 3 * cell[1]), xs, ys)
    centre, sides = [], []
    for places, weights, length in ((xs, near.sum(0), cell[0]), (ys, near.sum(1), cell[1])):
        centre.append(mean := float(np.average(places, weights=weights)))
        variance = np.average((places - mean) ** 2, weights=weights) + (length / _FINE) ** 2 / 12
        sides.append(math.sqrt(12 * variance))  # of an even band with that variance
    return Box.around(*centre, *sides)
