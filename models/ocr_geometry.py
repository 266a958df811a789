"""Which pixels OCR is shown, and where in a line's pixels its words lie."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image

from .types import Size

Edges = tuple[float, float, float, float]  # x0, y0, x1, y1, in pixels of the image that was given

# An image is scaled into this range of pixels. A long one is scaled as a page of its width would
# be, and cut into strips.
LEAST_PIXELS, _MOST_PIXELS, _PAGE_SHAPE = 500_000, 4_000_000, 3
_LEAST_SIDE, _MOST_SIDE = 64, 16_000
_OVERLAP = 200  # at each end of a strip: half of the longest word that is never cut
_CELL, _FAINTEST = 32, 12  # a square of pixels is blank if its levels differ by less
_MARGIN, _WIDE = 1, 5  # in cells: around what is not blank, and a gap that no line crosses
_AIR = 0.12  # around a word's ink, in heights of it


def turned(edges: Edges, size: Size, quarters: int) -> Edges:
    """Where they lie once their image, which has this size, is turned anticlockwise."""
    (x0, y0, x1, y1), (width, height) = edges, size
    for _ in range(quarters):
        x0, y0, x1, y1, width, height = y0, width - x1, y1, width - x0, height, width
    return x0, y0, x1, y1


@dataclass(frozen=True)
class Strip:
    """Where some pixels were cut from."""

    origin: np.ndarray  # x and y, in the scaled image
    scale: np.ndarray  # across and down
    own: tuple[int, float, float]  # an axis, and the range on it of the words that it reports

    def in_image(self, corners: np.ndarray) -> Edges | None:
        """None for a word that the next strip or the last has more of."""
        corners, (axis, start, end) = corners + self.origin, self.own
        if not start <= corners[:, axis].mean() < end:
            return None
        corners = corners / self.scale
        (x0, y0), (x1, y1) = corners.min(0).tolist(), corners.max(0).tolist()
        return x0, y0, x1, y1


def strips(image: Image.Image) -> Iterator[tuple[np.ndarray, Strip]]:
    """Pixels [height, width, 3], blue first. Blanks are left out: each pixel costs time."""
    short, long = sorted(image.size)
    shrunk = min(1, math.sqrt(_MOST_PIXELS / (short * min(long, _PAGE_SHAPE * short))))
    factor = max(shrunk, min(math.sqrt(LEAST_PIXELS / (short * long)), _MOST_SIDE / long))
    size = np.ceil(np.array(image.size) * factor).astype(int)
    scale, axis = size / image.size, int(image.height >= image.width)
    longest = min(1.01 * _MOST_PIXELS / size.min(), _MOST_SIDE)
    count = 1 if size[axis] <= longest else math.ceil(size[axis] / (longest - 2 * _OVERLAP))
    for start, end in pairwise(np.linspace(0, size[axis], count + 1).round().tolist()):
        low, high = np.zeros(2, int), size.copy()
        low[axis], high[axis] = max(start - _OVERLAP, 0), min(end + _OVERLAP, size[axis])
        box = (*(low / scale).tolist(), *np.minimum(high / scale, image.size).tolist())
        part = image.resize((high - low).tolist(), box=box, reducing_gap=2)
        pixels = np.frombuffer(part.tobytes("raw", "BGR"), np.uint8).reshape(*part.size[::-1], 3)
        for rows, columns in _marked_areas(pixels):
            origin = low + np.array([columns.start, rows.start])
            yield padded(pixels[rows, columns]), Strip(origin, scale, (axis, start, end))


def _marked_areas(pixels: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Bands between wide blank gaps, and in each the parts between such gaps."""
    rows = np.split(pixels, range(_CELL, len(pixels), _CELL))
    starts = np.arange(0, pixels.shape[1], _CELL)
    lightest, darkest = (
        most.reduceat(np.array([most.reduce(row) for row in rows]), starts, 1)
        for most in (np.maximum, np.minimum)
    )
    is_marked = (lightest - darkest).max(2) >= _FAINTEST
    for band in _stretches(is_marked.any(1)):
        for part in _stretches(is_marked[band].any(0)):
            yield _around(band[is_marked[np.ix_(band, part)].any(1)]), _around(part)


def _stretches(is_marked: np.ndarray) -> list[np.ndarray]:
    marked = np.flatnonzero(is_marked)
    return np.split(marked, np.flatnonzero(np.diff(marked) > _WIDE + 1) + 1) if marked.size else []


def _around(cells: np.ndarray) -> slice:
    return slice(max(cells[0] - _MARGIN, 0) * _CELL, (cells[-1] + 1 + _MARGIN) * _CELL)


def padded(pixels: np.ndarray) -> np.ndarray:
    lacking = [(0, max(_LEAST_SIDE - side, 0)) for side in pixels.shape[:2]]
    return np.ascontiguousarray(np.pad(pixels, [*lacking, (0, 0)], constant_values=255))


def ink_boxes(line: np.ndarray, words: Sequence[Sequence[float]]) -> list[Edges]:
    """The recogniser knows only roughly where each letter's middle is, so the ink sets the edges.

    `words` has those middles. They and the boxes are in shares of the upright line's sides.
    """
    height, width = line.shape[:2]
    paper = np.median(np.concatenate([line[0], line[-1]]), axis=0)
    strength = np.abs(line - paper).max(2)
    ink = strength > 0.4 * np.percentile(strength, 98)
    ink[ink.mean(1) > 0.95] = False  # an underline, or a table's rule
    middles = [np.array(word) * width for word in words]
    steps = np.concatenate([np.diff(word) for word in middles])
    pitch = float(np.median(steps)) if steps.size else 0.6 * height
    cuts = [0, *(_gap(ink, left[-1], right[0]) for left, right in pairwise(middles)), width]
    boxes = []
    for word, (start, end) in zip(middles, pairwise(cuts), strict=True):
        start = min(max(start, int(word[0] - 1.5 * pitch)), width - 1)
        end = max(min(end, int(word[-1] + 1.5 * pitch)), start + 1)
        rows = _own_rows(ink[:, start:end])
        columns = start + np.flatnonzero(ink[rows, start:end].any(0))
        x0, x1 = (columns[0], columns[-1] + 1) if columns.size else (start, end)
        x0, x1 = min(x0, word[0]), max(x1, word[-1])  # a faint letter may not pass for ink
        air = _AIR * (rows.stop - rows.start)
        box = np.array([x0 - air, rows.start - air, x1 + air, rows.stop + air])
        boxes.append(tuple((box / [width, height, width, height]).clip(0, 1).tolist()))
    return boxes


def _gap(ink: np.ndarray, left: float, right: float) -> int:
    """The middle of the widest run of the emptiest columns between two letters."""
    amounts = ink[:, int(left) : int(right) + 1].sum(0)
    if not amounts.size:
        return int(left)
    emptiest = np.flatnonzero(amounts == amounts.min())
    widest = max(np.split(emptiest, np.flatnonzero(np.diff(emptiest) > 1) + 1), key=len)
    return int(left) + round(widest.mean())


def _own_rows(ink: np.ndarray) -> slice:
    """Without the feet of the line above and the heads of that below, which touch the edges."""
    is_inked, height = ink.sum(1) > 0, len(ink)
    blank = np.flatnonzero(~is_inked)
    if blank.size and blank[0] < height / 4:
        is_inked[: blank[0]] = False
    if blank.size and blank[-1] > height * 3 / 4:
        is_inked[blank[-1] :] = False
    rows = np.flatnonzero(is_inked)
    return slice(rows[0], rows[-1] + 1) if rows.size else slice(0, height)
