"""How good a locator's boxes are, beside the two figures that expose one that learned nothing.

A box score alone flatters: on documents of one kind, a single constant box hits often.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ....models.types import Size
from ...boxes import Box

GRID = 8  # cells each way, whatever the model's own grid
SAME_BOX = 0.5  # the IoU from which two boxes count as one, as in the paper's box accuracy
_MAX_CANDIDATES = 256  # boxes that are each compared with all the others


@dataclass(frozen=True)
class Placed:
    """A box, and the size of its image."""

    box: Box
    size: Size

    def on(self, size: Size) -> Box:
        """At the same fractions of another image."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        x0, y0, x1, y1 = self.box
        return Box(x0 * across, y0 * down, x1 * across, y1 * down)


@dataclass(frozen=True)
class BoxScores:
    n: int
    hit_rate: float  # see `hits`
    box_accuracy: float  # the share with an IoU of 0.5 or more
    variety: float  # see `variety`


def box_scores(found: Sequence[Box | None], truths: Sequence[Placed]) -> BoxScores:
    """Of one box for each truth, in its pixels. A locator that gave none has missed."""
    pairs = [(box, truth) for box, truth in zip(found, truths, strict=True) if box]
    return BoxScores(
        n=len(truths),
        hit_rate=sum(hits(box, truth) for box, truth in pairs) / len(truths),
        box_accuracy=sum(box.iou(truth.box) >= SAME_BOX for box, truth in pairs) / len(truths),
        variety=variety([Placed(box, truth.size) for box, truth in pairs]),
    )


def hits(box: Box, truth: Placed) -> bool:
    """Whether the box's centre falls in a cell of an 8 × 8 grid that touches the true box."""
    centre = Placed(box, truth.size).on((GRID, GRID)).center
    x, y = (min(math.floor(each), GRID - 1) for each in centre)
    return Box(x, y, x + 1, y + 1).intersection(truth.on((GRID, GRID))).area > 0


def variety(boxes: Sequence[Placed]) -> float:
    """The share of boxes that differ from the commonest: 0 for the same box every time."""
    if not boxes:
        return 0.0
    relative = [each.on((1, 1)) for each in boxes]
    return 1 - max(_share_like(each, relative) for each in _candidates(relative))


def position_only(known: Sequence[Placed], truths: Sequence[Placed]) -> BoxScores:
    """The scores on `truths` of a constant box, chosen on `known` and blind to image and question.

    Each score has its own best constant: a cell for the hit rate, a known box for the accuracy.
    """
    cells = (
        Placed(Box(x, y, x + 1, y + 1), (GRID, GRID)) for y in range(GRID) for x in range(GRID)
    )
    cell = max(cells, key=lambda cell: sum(hits(cell.on(each.size), each) for each in known))
    relative = [each.on((1, 1)) for each in known]
    usual = Placed(max(_candidates(relative), key=lambda box: _share_like(box, relative)), (1, 1))
    return BoxScores(
        n=len(truths),
        hit_rate=fmean(hits(cell.on(each.size), each) for each in truths),
        box_accuracy=fmean(usual.on(each.size).iou(each.box) >= SAME_BOX for each in truths),
        variety=0.0,
    )


def _share_like(box: Box, boxes: Sequence[Box]) -> float:
    return fmean(box == other or box.iou(other) >= SAME_BOX for other in boxes)


def _candidates(boxes: Sequence[Box]) -> Sequence[Box]:
    return boxes[:: math.ceil(len(boxes) / _MAX_CANDIDATES)]
