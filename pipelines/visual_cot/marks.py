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
    grey = view.convert("L").resize((_PATCHES * _PATCH,) * 2, Resampling.BOX)
    patches = np.asarray(grey, np.int16).reshape(_PATCHES, _PATCH, _PATCHES, _PATCH)
    down, across = (
        np.abs(np.diff(patches, axis=axis)).mean(1, dtype=np.float32).mean(-1) for axis in (1, 3)
    )
    return ((np.minimum(down, across) / _MARKED) ** 2).clip(_BLANK, 1)
