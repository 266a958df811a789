"""A page that lies askew, on its side or on its head, and the way to the page turned upright."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from PIL.Image import Image, Resampling, Transpose

from ...models.ocr import MOST, UNSPACED, Line
from ...models.ocr_geometry import turned
from ...models.types import Size
from ..boxes import Box
from .slants import slant_of

_TRANSPOSES = {1: Transpose.ROTATE_90, 2: Transpose.ROTATE_180, 3: Transpose.ROTATE_270}
_MANY_ROWS = 8  # make a page of anything, such as a photo of a receipt on a table
_THINNEST = 0.25  # of a slanting word's box, its own height


@dataclass(frozen=True)
class Turn:
    size: Size  # of the page as the user sees it
    quarters: int = 0  # anticlockwise, that make its text upright
    slant: float = 0  # radians after those, also anticlockwise, that make its rows level

    def image(self, image: Image) -> Image:
        image = image.transpose(_TRANSPOSES[self.quarters]) if self.quarters else image
        if not self.slant:
            return image
        return image.rotate(math.degrees(self.slant), Resampling.BILINEAR, True, fillcolor="white")

    def onto(self, box: Box) -> Box:
        """From the user's pixels to those of the turned page, with all that it holds."""
        upright = Box(*turned(box, self.size, self.quarters))
        return self._around(self._moved_middle(upright), upright) if self.slant else upright

    def strip(self, image: Image, box: Box) -> Image:
        """Of the user's image, the line that the box is around."""
        crop = self.image(image.crop(box.clipped(image.size).pixels()))
        level = self._levelled(Box(*turned(box, self.size, self.quarters)))
        own = Box.around(crop.width / 2, crop.height / 2, level.width, level.height)
        return crop.crop(own.clipped(crop.size).pixels()) if self.slant else crop

    def back(self, box: Box) -> Box:
        return Box(*turned(self._slanted(box), self._upright, -self.quarters % 4))

    def line(self, line: Line) -> Line:
        """In the pixels of the turned page."""
        return _moved(line.turned(self.size, self.quarters), self._levelled, -self.slant)

    def askew(self, line: Line) -> Line:
        """From the turned page to one that is only turned by its quarters."""
        return _moved(line, self._slanted, self.slant)

    @property
    def _upright(self) -> Size:
        return (self.size[1], self.size[0]) if self.quarters % 2 else self.size

    def _levelled(self, box: Box) -> Box:
        """The level box that has this one around it when it slants."""
        if not self.slant:
            return box
        sides = np.linalg.solve(self._spread, (box.width, box.height))
        least = _THINNEST * np.array([box.width, box.height])
        return Box.around(*self._moved_middle(box), *np.maximum(sides, least).tolist())

    def _moved_middle(self, box: Box) -> list[float]:
        offset = np.subtract(box.center, Box(0, 0, *self._upright).center)
        return (self._rotation @ offset + self._middle).tolist()

    def _slanted(self, box: Box) -> Box:
        if not self.slant:
            return box
        middle = self._rotation.T @ (box.center - self._middle) + Box(0, 0, *self._upright).center
        return self._around(middle.tolist(), box)

    def _around(self, middle: Sequence[float], rotated: Box) -> Box:
        return Box.around(*middle, *(self._spread @ (rotated.width, rotated.height)).tolist())

    @cached_property
    def _rotation(self) -> np.ndarray:
        cos, sin = math.cos(self.slant), math.sin(self.slant)
        return np.array([[cos, sin], [-sin, cos]])

    @cached_property
    def _spread(self) -> np.ndarray:
        """From a rectangle's sides to those of the box around it, once it is rotated."""
        return np.abs(self._rotation)

    @cached_property
    def _middle(self) -> np.ndarray:
        """Of the turned page, which grows to hold its corners."""
        half = np.array(self._upright) / 2
        return np.ceil(half + self._spread @ half) - half


def _moved(line: Line, move: Callable[[Box], Box], by: float) -> Line:
    words = (replace(word, edges=move(Box(*word.edges))) for word in line.words)
    return replace(line, words=tuple(words), slant=line.slant + by) if by else line


def turn_of(image: Image, lines: Sequence[Line]) -> Turn:
    """A page is turned if most of its text is. A sign or a spine in a photo is not a page."""
    letters = Counter[int]()
    for line in lines:
        # Chinese and Japanese may run downwards on an upright page.
        runs_down = line.quarters == 1 and re.search(f"[{UNSPACED}]", line.text)
        letters[0 if runs_down else line.quarters] += len(line.text)
    quarters = max(range(4), key=letters.__getitem__)
    own = [line for line in lines if line.quarters == quarters]
    if not own or letters[quarters] < MOST * letters.total():
        return Turn(image.size)
    upright = [line.turned(image.size, quarters) for line in own]
    turn = Turn(image.size, quarters, slant_of(upright, image.size))
    if turn == Turn(image.size):
        return turn
    rows = _rows([turn.line(line) for line in own])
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
