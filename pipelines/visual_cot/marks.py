"""Where an image has anything to look closer at.

A small model rests much of its attention on blank paper, most of all when it can't read the print.
"""

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

_PATCHES, _PATCH = 32, 16  # along a side; px
_MARKED = 1.0  # the mean step between neighbouring pixels, in levels of grey, that counts in full
_BLANK = 1e-3  # what a blank patch counts for: where all is blank, attention still decides


def marks_in(view: Image) -> NDArray[np.float32]:
    """[rows, columns], up to 1. A patch must vary both ways, which a ruled line doesn't."""
    side = _PATCHES * _PATCH
    grey = view.convert("L").resize((side, side), Resampling.BOX)
    down, across = (_steps(np.asarray(grey, np.int16), axis) for axis in (0, 1))
    return ((np.minimum(down, across) / _MARKED) ** 2).clip(_BLANK, 1)


def _steps(grey: NDArray[np.int16], axis: int) -> NDArray[np.float32]:
    """Each patch's mean step along one axis. One on the border of two patches counts in both."""
    steps = np.abs(np.diff(grey, axis=axis))
    before, after = (np.insert(steps, at, 0, axis) for at in (0, steps.shape[axis]))
    patches = (before + after).reshape(_PATCHES, _PATCH, _PATCHES, _PATCH)
    return patches.mean(1, dtype=np.float32).mean(-1) / 2
