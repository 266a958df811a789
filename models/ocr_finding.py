"""Lines are found on a smaller copy of the pixels, and at full size only where the print is fine.

Finding them takes time and memory for each pixel, however large the letters are.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from .ocr_geometry import LEAST_PIXELS, padded

Quads = np.ndarray  # [lines, 4, 2]: each one's corners, clockwise from the top left
_Rectangle = Sequence[int]  # x, y, width and height

_SMALLEST, _NOT_WORTH = 0.6, 0.8  # scales
_LOWEST = 14  # pixels of the copy. The box of a lower line is too rough.
_CONTRAST, _STROKE, _LETTER_GAP = 24, 4, 7  # in levels, and in pixels
_THICKNESS = 6, 20  # of a word of fine print. A dash is thinner, and the copy shows a thicker one.
_ABOVE, _BESIDE = 20, 64  # the margins of fine print


def lines_in(pixels: np.ndarray, find: Callable[[np.ndarray], Quads]) -> Quads:
    scale = max(_SMALLEST, math.sqrt(LEAST_PIXELS / pixels[..., 0].size))
    if scale > _NOT_WORTH:
        return find(pixels)
    rough = find(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)) / scale
    is_low = scale * np.linalg.norm(rough[:, [1, 3]] - rough[:, :1], axis=2).min(1) < _LOWEST
    is_done = np.zeros(pixels.shape[:2], np.uint8)
    for quad in rough[~is_low].round().astype(np.int32):
        cv2.fillConvexPoly(is_done, quad, 1)
    low = [cv2.boundingRect(quad) for quad in rough[is_low].astype(np.int32)]
    found = [rough[~is_low]]
    for x0, y0, x1, y1 in _bands([*low, *_fine_print(pixels, is_done)]):
        band = pixels[y0:y1, x0:x1].copy()
        band[is_done[y0:y1, x0:x1] > 0] = np.median(band[::4, ::4], axis=(0, 1))
        found.append(find(padded(band)) + np.array([x0, y0]))
    return np.concatenate(found).clip(0, np.array(pixels.shape[1::-1]) - 1).astype(np.float32)


def _fine_print(pixels: np.ndarray, is_done: np.ndarray) -> Iterator[_Rectangle]:
    """Each run of small strokes that is left, whichever way it runs."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    for runs_down in (False, True):
        across, stroke, gap = (
            np.ones(shape[::-1] if runs_down else shape, np.uint8)
            for shape in ((1, 3), (_STROKE, 1), (1, _LETTER_GAP))
        )
        edges = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, across) >= _CONTRAST) > is_done
        strokes = cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_OPEN, stroke)
        words = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, gap)
        for outline in cv2.findContours(words, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            _, _, width, height = rectangle = cv2.boundingRect(outline)
            is_word = height >= 2 * width if runs_down else width >= _STROKE  # or a lone digit
            if is_word and _THICKNESS[0] <= (width if runs_down else height) <= _THICKNESS[1]:
                yield rectangle


def _bands(rectangles: Sequence[_Rectangle]) -> list[tuple[int, int, int, int]]:
    """Edges around them. Those that share any rows are joined, so no line is found twice."""
    bands: list[tuple[int, int, int, int]] = []
    for x, y, width, height in sorted(rectangles, key=lambda each: each[1]):
        x0, y0, x1, y1 = x - _BESIDE, y - _ABOVE, x + width + _BESIDE, y + height + _ABOVE
        if bands and y0 < bands[-1][3]:
            left, y0, right, bottom = bands.pop()
            x0, x1, y1 = min(x0, left), max(x1, right), max(y1, bottom)
        bands.append((max(x0, 0), max(y0, 0), x1, y1))
    return bands
