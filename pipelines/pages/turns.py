"""A page that lies on its side or its head, and the way between it and the page turned upright."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL.Image import Image, Resampling, Transpose

from ...models.ocr import MOST, UNSPACED, Line
from ...models.ocr_geometry import turned
from ...models.types import Size
from ..boxes import Box

_TRANSPOSES = {1: Transpose.ROTATE_90, 2: Transpose.ROTATE_180, 3: Transpose.ROTATE_270}
_MANY_ROWS = 8  # make a page of anything, such as a photo of a receipt on a table


@dataclass(frozen=True)
class Turn:
    size: Size  # of the page as the user sees it
    quarters: int = 0  # anticlockwise, that make its text upright

    def image(self, image: Image) -> Image:
        return image.transpose(_TRANSPOSES[self.quarters]) if self.quarters else image

    def onto(self, box: Box) -> Box:
        """From the user's pixels to those of the turned page."""
        return Box(*turned(box, self.size, self.quarters))

    def back(self, box: Box) -> Box:
        size = (self.size[1], self.size[0]) if self.quarters % 2 else self.size
        return Turn(size, -self.quarters % 4).onto(box)

    def line(self, line: Line) -> Line:
        """In the pixels of the turned page."""
        return line.turned(self.size, self.quarters)


def turn_of(image: Image, lines: Sequence[Line]) -> Turn:
    """A page is turned if most of its text is. A sign or a spine in a photo is not a page."""
    letters = Counter[int]()
    for line in lines:
        # Chinese and Japanese may run downwards on an upright page.
        runs_down = line.quarters == 1 and re.search(f"[{UNSPACED}]", line.text)
        letters[0 if runs_down else line.quarters] += len(line.text)
    quarters = max(range(4), key=letters.__getitem__)
    if not quarters or letters[quarters] < MOST * letters.total():
        return Turn(image.size)
    turn = Turn(image.size, quarters)
    rows = _rows([turn.line(line) for line in lines if line.quarters == quarters])
    is_page = rows >= _MANY_ROWS or (rows > quarters % 2 and is_plain(image))
    return turn if is_page else Turn(image.size)


def box_of(line: Line) -> Box:
    return Box.union(Box(*word.edges) for word in line.words)


def _rows(lines: Sequence[Line]) -> int:
    boxes = sorted(map(box_of, lines), key=lambda box: box.center[1])
    return 1 + sum(below.center[1] > above.y1 for above, below in pairwise(boxes))


def is_plain(image: Image) -> bool:
    """Mostly of one colour, as paper and screens are."""
    sample = np.asarray(image.resize((64, 64), Resampling.NEAREST)).reshape(64 * 64, -1)
    return bool((np.abs(sample - np.median(sample, axis=0)).max(1) < 24).mean() > 0.75)
