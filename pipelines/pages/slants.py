"""How far a page's rows run downhill, as in a crooked scan or a photo from the hand."""

import math
from collections.abc import Sequence

import numpy as np

from ...models.ocr import Line

_TRIED = sorted(np.linspace(-0.06, 0.06, 61), key=abs)  # radians, around the lines' own slant
_STEEPEST = math.radians(30)
_SLIGHT = 0.4  # of a word's height: a row that drops less from end to end is level enough


def slant_of(lines: Sequence[Line]) -> float:
    """In radians, clockwise: that at which the most words are level with each other.

    A PDF's own text is level, and so is one line alone, for want of any rows to mix up.
    """
    read = [np.array([w.edges for w in line.words]) for line in lines if line.source == "ocr"]
    if len(read) < max(len(lines) / 2, 2):
        return 0
    boxes, rough = np.concatenate(read), _of_lines(read)
    x, y = _middles(boxes).T
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    height = np.median(np.maximum(heights - widths * abs(math.sin(rough)), heights / 4))

    def level_pairs(slant: float) -> int:
        at = np.sort(y * math.cos(slant) - x * math.sin(slant))
        return sum(int(at.searchsorted(at + reach * height).sum()) for reach in (0.1, 0.2, 0.3))

    slant = float(max((rough + each for each in _TRIED), key=level_pairs))
    return slant if _SLIGHT * height < abs(slant) * np.ptp(x) and abs(slant) < _STEEPEST else 0


def _of_lines(lines: Sequence[np.ndarray]) -> float:
    """The median from first word to last, in which a line counts by its length."""
    across, down = np.array([np.subtract(*_middles(boxes[[-1, 0]])) for boxes in lines]).T
    if not (lengths := across.clip(0)).any():
        return 0
    return float(np.quantile(np.arctan2(down, across), 0.5, weights=lengths, method="inverted_cdf"))


def _middles(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
