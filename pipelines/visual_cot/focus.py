"""From a coarse map of attention to a box."""

import numpy as np
from numpy.typing import NDArray

from ...models.families import Size
from ..boxes import Box
from .dialects.frames import Frame

_SHIFTS = 3
_REACH = 0.6  # of the crop's side, each way: a little more than the crop would show


def focus(weights: NDArray[np.float32], size: Size, side: int, *, padded: bool) -> Box:
    """The centre of the attention around the peak of a [rows, columns] map, and its spread.

    The peak alone often lies on blank paper beside what is read. So a window, about as large as the
    crop of this `side`, moves from there to its own centre of mass.
    """
    frame, grid = Frame(span=None, padded=padded), (weights.shape[1], weights.shape[0])
    cells = np.array(
        [
            frame.to_box((x, y, x + 1, y + 1), size, grid).clipped(size)
            for y, x in np.ndindex(weights.shape)
        ]
    )
    seen = (cells[:, 2:] > cells[:, :2]).all(1)  # not in the padding
    starts, ends, mass = cells[seen, :2], cells[seen, 2:], weights.ravel()[seen] + 1e-12
    centres = (starts + ends) / 2  # [cells, 2]
    centre, near = centres[mass.argmax()], mass
    for _ in range(_SHIFTS):
        near = mass * (np.abs(centres - centre) <= _REACH * side).all(1)
        centre = np.average(centres, 0, near)
    spread = np.sqrt(np.average((centres - centre) ** 2, 0, near))
    width, height = np.maximum(2 * spread, np.average(ends - starts, 0, near)).tolist()
    x, y = centre.tolist()
    return Box.around(x, y, width, height).clipped(size)
