"""One fit for all of a lesson's weights: a softmax over each choice's options, near a prior."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...grounding.weights import Features, Linear

NO_SIGNS: Linear = {}
_STEPS = 80
_NEGLIGIBLE = 0.003  # a weight that is not worth storing


class Choice(NamedTuple):
    options: NDArray[np.intp]
    right: NDArray[np.bool_]  # for each. The mass on all of these counts, however it is spread.
    weight: float = 1


class Options:
    """The features of many options, each of which is the sum of parts that others may share."""

    def __init__(self) -> None:
        self._names: dict[str, int] = {}
        self._columns, self._values, self._part_ends = array("i"), array("f"), array("q", [0])
        self._parts, self._option_ends = array("i"), array("q", [0])

    def add(self, options: Iterable[Sequence[Features]]) -> NDArray[np.intp]:
        """Returns their numbers."""
        first, seen = len(self._option_ends) - 1, dict[int, tuple[int, Features]]()
        for parts in options:
            for part in parts:
                if id(part) not in seen:  # it is held, so that no other gets its id
                    seen[id(part)] = len(self._part_ends) - 1, part
                    own = {name: value for name, value in part.items() if value}
                    self._columns.extend(self._names.setdefault(n, len(self._names)) for n in own)
                    self._values.extend(own.values())
                    self._part_ends.append(len(self._values))
                self._parts.append(seen[id(part)][0])
            self._option_ends.append(len(self._parts))
        return np.arange(first, len(self._option_ends) - 1)

    def scores(self, weights: Linear) -> NDArray[np.float64]:
        by_part, by_feature = self._matrices()
        return by_part @ (by_feature @ self._vector(weights))

    def fit(
        self,
        choices: Sequence[Choice],
        prior: Linear,
        penalty: float,
        signs: Linear = NO_SIGNS,
        is_free: Callable[[str], bool] = bool,
    ) -> dict[str, float]:
        """`penalty` is on the squared distance from the prior. A weight may have to keep a sign.

        One that is not free stays as it is.
        """
        from scipy.optimize import Bounds, minimize

        if not (choices := [each for each in choices if each.right.any()]):
            return dict(prior)
        by_part, by_feature = self._matrices()
        by_part = by_part[np.concatenate([each.options for each in choices])]
        by_part, by_feature = by_part[:, (parts := np.unique(by_part.indices))], by_feature[parts]
        before = by_part @ (by_feature @ (start := self._vector(prior)))
        names = list(self._names)
        used = [at for at in np.unique(by_feature.indices) if is_free(names[at])]
        by_feature, start = by_feature[:, used], start[used]
        right = np.concatenate([each.right for each in choices])
        sizes, weights = np.array([(len(c.options), c.weight) for c in choices]).T
        starts = (sizes := sizes.astype(int)).cumsum() - sizes

        def loss(moved: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            every = before + by_part @ (by_feature @ moved)
            value, excess = penalty * moved @ moved, np.zeros(len(every))
            for sign, scores in ((1, every), (-1, np.where(right, every, -np.inf))):
                tops = np.maximum.reduceat(scores, starts)
                totals = np.add.reduceat(odds := np.exp(scores - tops.repeat(sizes)), starts)
                value += sign * weights @ (tops + np.log(totals))
                excess += odds * (sign * weights / totals).repeat(sizes)
            return value, excess @ by_part @ by_feature + 2 * penalty * moved

        limits = {"maxiter": _STEPS, "ftol": 1e-5}
        sign = self._vector(signs)[used]
        least: Any = np.where(sign > 0, -start, -np.inf)  # SciPy takes arrays, but doesn't say so
        most: Any = np.where(sign < 0, -start, np.inf)
        bounds = Bounds(least, most)
        best = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
        fitted = {names[at]: round(float(w), 3) for at, w in zip(used, start + best.x, strict=True)}
        return {name: w for name, w in {**prior, **fitted}.items() if abs(w) >= _NEGLIGIBLE}

    def _vector(self, weights: Linear) -> NDArray[np.float64]:
        return np.array([weights.get(name, 0.0) for name in self._names])

    def _matrices(self) -> tuple[Any, Any]:
        """[options, parts] and [parts, features]."""
        from scipy.sparse import csr_array

        ones, parts = np.ones(len(self._parts)), len(self._part_ends) - 1
        by_part = csr_array((ones, self._parts, self._option_ends))
        values = np.array(self._values, float), self._columns, self._part_ends
        return by_part, csr_array(values, shape=(parts, len(self._names)))


def choosing(
    choices: Iterable[Sequence[tuple[Features, bool]]],
    prior: Linear,
    penalty: float,
    signs: Linear = NO_SIGNS,
) -> dict[str, float]:
    """For options that share no parts."""
    options = Options()
    marked = [
        Choice(options.add([row] for row, _ in each), np.array([is_right for _, is_right in each]))
        for each in choices
    ]
    return options.fit(marked, prior, penalty, signs)


def logistic(
    pairs: Iterable[tuple[Features, bool]], prior: Linear, penalty: float, signs: Linear = NO_SIGNS
) -> dict[str, float]:
    choices = ([(row, truth), ({}, not truth)] for row, truth in pairs)
    return choosing(choices, prior, penalty, signs)
