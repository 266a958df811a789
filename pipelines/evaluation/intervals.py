"""Means with bootstrap intervals."""

import numpy as np
from numpy.typing import NDArray

from .estimates import Estimate

RESAMPLES = 2000
LEVEL = 0.95

Column = NDArray[np.float64]  # [rows]; NaN where the measure does not apply


def mean(values: Column) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else None


def count(values: Column) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def bootstrap(values: Column, clusters: NDArray[np.int64], seed: int) -> Estimate | None:
    """Resample whole clusters, whose rows are not independent. Given differences, it is paired."""
    known = ~np.isnan(values)
    if not known.any():
        return None
    _, members = np.unique(clusters[known], return_inverse=True)
    sums, sizes = np.bincount(members, values[known]), np.bincount(members)
    centre = float(values[known].mean())
    if len(sizes) < 2:
        return Estimate(centre, None, None)
    random = np.random.default_rng(seed % 2**64)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    means = [sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]
    low, high = np.quantile(means, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(centre, float(low), float(high))


def bootstrap_share(marks: Column, clusters: NDArray[np.int64], seed: int) -> Estimate | None:
    """Of ones among zeros. If all are alike, resampling shows no doubt, so the bound is exact."""
    if not marks.size or marks.min() < marks.max():
        return bootstrap(marks, clusters, seed)
    least = ((1 - LEVEL) / 2) ** (1 / len(np.unique(clusters)))
    return Estimate(1, least, 1) if marks[0] else Estimate(0, 0, 1 - least)
