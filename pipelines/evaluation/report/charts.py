"""The numbers behind the paper's figures. The templates draw them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

import numpy as np

from ..intervals import Estimate, mean
from ..sheet import TALL, Measure, Sheet
from ..summary import Scores

FIFTHS = 5
BOX_CLASSES = (0.01, 0.1)  # shares of the image's area, between small, medium and large
_LABEL_HEIGHT = 0.055  # the share of the plot that a point's name takes


@dataclass(frozen=True)
class Axis:
    """Round ticks that take in some values."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float]) -> "Axis":
        low, high = min(values := list(values)), max(values)
        rough = (high - low or 1) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls([round(step * tick, 10) for tick in range(first, last + 1)])

    @classmethod
    def around_zero(cls, gains: Iterable[Estimate]) -> "Axis":
        return cls.over([0, *(end or 0 for gain in gains for end in astuple(gain))])

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Point:
    arm: str
    x: float  # shares of the axes
    y: float
    label_y: float


@dataclass(frozen=True)
class Scatter:
    cost: str
    across: Axis
    up: Axis
    points: list[Point]


def against_cost(arms: Mapping[str, Scores], score: Measure, cost: str) -> Scatter | None:
    """Figure 4. The names stand in a column beside it, each as near its point's height as fits."""
    pairs = {arm: (getattr(each, cost), getattr(each, score)) for arm, each in arms.items()}
    pairs = {arm: pair for arm, pair in pairs.items() if None not in pair}
    if not pairs:
        return None
    costs, scores = zip(*pairs.values(), strict=True)
    across = Axis.over([0, *costs])
    up = Axis.over([max(min(scores) - 0.1, 0), min(max(scores) + 0.05, 1)])
    points: list[Point] = []
    for arm, (spent, scored) in sorted(pairs.items(), key=lambda item: -item[1][1]):
        x, y = across.share(spent), up.share(scored)
        free = points[-1].label_y - _LABEL_HEIGHT if points else 1
        points.append(Point(arm, x, y, min(y, free)))
    return Scatter(cost, across, up, points)


@dataclass(frozen=True)
class Band:
    """A fifth of the questions, by the size of their true box."""

    wins: int
    losses: int
    gain: float | None


def gain_by_box_size(sheet: Sheet, arm: str, baseline: str, score: Measure) -> list[Band]:
    """Figure 6, from the smallest boxes up. As there, a box is ranked within its own source."""
    gains = sheet.column(arm, score) - sheet.column(baseline, score)
    fifth = np.full(len(sheet), -1)
    for source in sheet.sources:
        (rows,) = np.nonzero(sheet.rows(source) & ~np.isnan(sheet.box_area + gains))
        ranked = rows[np.argsort(sheet.box_area[rows], kind="stable")]
        fifth[ranked] = np.arange(len(ranked)) * FIFTHS // max(len(ranked), 1)
    if (fifth < 0).all():
        return []
    bands = (gains[fifth == index] for index in range(FIFTHS))
    return [Band(int((band > 0).sum()), int((band < 0).sum()), mean(band)) for band in bands]


@dataclass(frozen=True)
class BoxStatistics:
    source: str
    boxes: int
    tall: int
    classes: list[float]  # the shares of small, medium and large boxes
    side: float  # of the square with the boxes' mean area, in pixels
    area: float  # the mean share of the image


def box_statistics(sheet: Sheet, source: str) -> BoxStatistics | None:
    """Figure 2."""
    rows = sheet.rows(source) & ~np.isnan(sheet.box_area)
    if not rows.any():
        return None
    areas = sheet.box_area[rows]
    classes = np.bincount(np.digitize(areas, BOX_CLASSES), minlength=len(BOX_CLASSES) + 1)
    return BoxStatistics(
        source,
        boxes=len(areas),
        tall=int((sheet.box_height[rows] > TALL).sum()),
        classes=(classes / len(areas)).tolist(),
        side=float(np.sqrt(np.mean(sheet.box_side[rows] ** 2))),
        area=float(areas.mean()),
    )
