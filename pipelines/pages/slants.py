"""How far a page's rows run downhill, as in a crooked scan or a photo from the hand.

Only the lines' own slants tell. Which words are level with which doesn't: on a straight form, each
label may be as level with the next row's value.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...models.ocr import Line
from ...models.types import Size

_SHORT = 4  # letters, which show no slant
_STEEPEST, _CURL = math.radians(30), math.radians(3)
_NEARLY_ALL = 0.9  # of the print. A chart's labels or a pasted receipt may slant on a level page.
_SLIGHT = 0.4  # of a word's height: a row that drops less from end to end is level enough
_MOST_GROWTH = 2  # of the image, as it is rotated


def slant_of(lines: Sequence[Line], size: Size) -> float:
    """Of upright lines, in radians, clockwise. 0 for a page that is to be left as it is."""
    slants, lengths = np.array([(each.slant, max(len(each.text) - _SHORT, 0)) for each in lines]).T
    if not lengths.any():
        return 0
    slant = float(np.quantile(slants, 0.5, weights=lengths, method="inverted_cdf"))
    is_shared = np.average(abs(slants - slant) < max(_CURL, abs(slant) / 2), weights=lengths)
    is_typeset = np.average([each.source != "ocr" for each in lines], weights=lengths)
    x0, y0, x1, y1 = np.array([word.edges for line in lines for word in line.words]).T
    shows = abs(slant) * (x1.max() - x0.min()) > _SLIGHT * np.median(y1 - y0)
    growth = 1 + abs(math.sin(2 * slant)) * (size[0] / size[1] + size[1] / size[0]) / 2
    is_fit = abs(slant) < _STEEPEST and growth < _MOST_GROWTH
    return slant if shows and is_fit and min(is_shared, 1 - is_typeset) >= _NEARLY_ALL else 0
