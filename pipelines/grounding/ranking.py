"""A page's spans, in the order of how likely each is to be the answer."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..pages.spans import Span
from ..pages.words import Layout
from .candidates import candidates
from .features import features_of
from .needs import Need
from .readings import Said
from .weights import Features, Linear, score


@dataclass(frozen=True)
class Candidate:
    """One value, at the best of the places that print it."""

    span: Span
    features: Features
    share: float  # of the probability of all values

    def has(self, feature: str) -> float:
        return self.features.get(feature, 0)

    @property
    def label(self) -> float:
        """How much of the question's subject stands before or above it."""
        return max(self.has("label"), self.has("label.above"))


def described(
    layout: Layout, need: Need, readings: Mapping[str, Said]
) -> list[tuple[Span, Features]]:
    spans = candidates(layout, need, readings.values())
    return list(zip(spans, features_of(spans, layout, need, readings), strict=True))


def by_layout(layout: Layout, need: Need, weights: Linear) -> list[Candidate]:
    """With no word from the model."""
    return ranked(_unread(layout, need), weights)


@lru_cache(8)  # each way to an answer starts from these
def _unread(layout: Layout, need: Need) -> list[tuple[Span, Features]]:
    return described(layout, need, {})


def ranked(spans: Sequence[tuple[Span, Features]], weights: Linear) -> list[Candidate]:
    scored = sorted(((score(weights, row), span, row) for span, row in spans), key=lambda s: -s[0])
    masses: dict[str, float] = defaultdict(float)
    best: dict[str, tuple[Span, Features]] = {}
    for points, span, row in scored:
        masses[value := "".join(span.words)] += math.exp(points - scored[0][0])
        best.setdefault(value, (span, row))
    total = sum(masses.values())
    values = [Candidate(*best[value], mass / total) for value, mass in masses.items()]
    return sorted(values, key=lambda each: -each.share)
