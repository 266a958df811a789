"""Whether a confidence is the chance of being right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .intervals import Column

BINS = 10


@dataclass(frozen=True)
class Bin:
    """The answers whose confidence is at least `low`, and under `high` unless that is 1."""

    low: float
    high: float
    n: int
    confidence: float  # their mean
    right: float  # their share


def reliability(confidence: Column, right: Column) -> list[Bin]:
    """Bins of equal width, without the empty ones."""
    known = ~np.isnan(confidence + right)
    confidence, right = confidence[known], right[known]
    place = np.digitize(confidence, np.arange(1, BINS) / BINS)
    members = {index: place == index for index in np.unique(place).tolist()}
    return [
        Bin(
            low=index / BINS,
            high=(index + 1) / BINS,
            n=int(rows.sum()),
            confidence=float(confidence[rows].mean()),
            right=float(right[rows].mean()),
        )
        for index, rows in members.items()
    ]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """The expected one (ECE): each bin's gap, weighted by its answers."""
    total = sum(each.n for each in bins)
    return (
        sum(each.n * abs(each.confidence - each.right) for each in bins) / total if total else None
    )
