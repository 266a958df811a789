"""Which attention heads look at the true box."""

from collections.abc import Sequence

import numpy as np

from ....models.engine import Head
from .sightings import Sighting


def rank_heads(sightings: Sequence[Sighting], count: int) -> tuple[Head, ...]:
    """One at a time, the head that does most for the mean map of those before it.

    A map is worth the square root of its share that falls on the box, which prefers heads that
    help with every question to those that are sure of a few.
    """
    heads: list[Head] = []
    on_box, on_image = [], []  # each [sightings, heads]
    for sighting in sightings:
        by_head = sighting.draft().by_head or {}
        heads, maps = list(by_head), np.array(list(by_head.values()))
        on_box.append(maps[:, sighting.overlaps(*maps.shape[1:]) > 0].sum(1))
        on_image.append(maps.sum((1, 2)) + 1e-12)
    masses, chosen = np.array([on_box, on_image]), []
    for _ in range(min(count, len(heads))):
        part, whole = masses + masses[..., chosen].sum(-1, keepdims=True)
        worth = np.sqrt(part / whole).mean(0)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return tuple(heads[index] for index in chosen)
