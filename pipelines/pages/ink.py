"""What is printed on a page, once the words that are known have been rubbed out."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from ..boxes import Box

_FAINTEST = 24  # levels between ink and its paper
_BLUR = 2  # pixels that a letter's edge may spread past its box
_PART = 3  # letters; fewer may all be dashes
_CELL, _BAND = 16, 512
_RULE = np.array([6, 18, 30, 42])  # an edge that is the same this far on is no letter's


def has_letters(image: Image.Image, box: Box, count: int, quarters: int) -> bool:
    """Strokes all along a word. A rule, a bar's edge or a label on the bar has too few."""
    if not (box := box.clipped(image.size)).area:
        return False
    pixels = np.asarray(image.crop(_grown(box, 1, image))).swapaxes(0, 1 - quarters % 2)
    columns = np.ascontiguousarray(pixels).reshape(len(pixels), -1)  # along the word
    parts = min(max(count // _PART, 1), len(columns))
    starts = np.arange(parts) * len(columns) // parts
    ranges = np.maximum.reduceat(columns, starts) - np.minimum.reduceat(columns, starts)
    return bool(ranges.max(1).min() >= _FAINTEST)


def without(image: Image.Image, boxes: Iterable[Box]) -> Image.Image:
    """Also without rules, frames and shading, so that OCR has little to look at."""
    rest = image.copy()
    for box in boxes:
        area = _grown(box, _BLUR, image)
        word = image.crop(area)
        _, paper = max(word.getcolors(word.width * word.height) or [])
        rest.paste(paper, area)
    blank = Image.fromarray(~_near_marks(np.asarray(rest.convert("L"))))
    extent = (0, 0, image.width / _CELL, image.height / _CELL)
    rest.paste("white", mask=blank.resize(image.size, box=extent))
    return rest


def _grown(box: Box, by: int, image: Image.Image) -> tuple[int, int, int, int]:
    return Box(box.x0 - by, box.y0 - by, box.x1 + by, box.y1 + by).clipped(image.size).pixels()


def _near_marks(grey: np.ndarray) -> np.ndarray:
    """For each cell. A mark has corners or curves, where a rule changes in one direction only."""
    counts = np.zeros([-(-side // _CELL) for side in grey.shape], int)
    for top in range(0, len(grey), _BAND):
        band = grey[top : top + _BAND + 1].astype(np.int16)
        ys, xs = np.nonzero(np.abs(np.diff(np.diff(band, axis=0), axis=1)) >= _FAINTEST / 2)
        ys += top
        is_mark = ~(_is_on_a_rule(grey, ys, xs) | _is_on_a_rule(grey.T, xs, ys))
        np.add.at(counts, (ys[is_mark] // _CELL, xs[is_mark] // _CELL), 1)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 2), (5, 5))
    return around.sum((2, 3)) >= 4


def _is_on_a_rule(grey: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    found, rows = np.zeros(len(ys), bool), ys[:, None]
    for way in (-_RULE, _RULE):
        columns = (xs[:, None] + way).clip(0, grey.shape[1] - 1)
        steps = grey[rows + 1, columns].astype(np.int16) - grey[rows, columns]
        found |= (steps[:, 0] != 0) & (steps == steps[:, :1]).all(1)
    return found
