"""What the scripts that fit weights share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import vstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from viscot.pipelines.grounding.weights import Features, Linear

Choice = Sequence[tuple[Features, bool]]  # one question's spans, and whether each is right

_BOUNDS = {1: (0, None), 0: (None, None), -1: (None, 0)}


def ranker(
    choices: Sequence[Choice], penalty: float, sign_of: Callable[[str], int] = lambda name: 0
) -> Linear:
    """A softmax over each question's spans, with the most mass on those that are right.

    A feature whose sign is given can only count for a span, or only against it.
    """
    vectors = DictVectorizer().fit(row for choice in choices for row, _ in choice)
    choices = [choice for choice in choices if any(is_right for _, is_right in choice)]
    rows = vstack([vectors.transform([row for row, _ in choice]) for choice in choices]).tocsr()
    right = np.array([is_right for choice in choices for _, is_right in choice])
    sizes = [len(choice) for choice in choices]
    starts = np.cumsum([0, *sizes[:-1]])

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope, every = penalty * w @ w, 2 * penalty * w, rows @ w
        for sign, scores in ((1, every), (-1, np.where(right, every, -np.inf))):
            totals = np.logaddexp.reduceat(scores, starts)
            value += sign * totals.sum()
            slope += sign * rows.T @ np.exp(scores - totals.repeat(sizes))
        return value, slope

    bounds = [_BOUNDS[sign_of(name)] for name in vectors.feature_names_]
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    return _named(vectors, best.x)


def logistic(pairs: Sequence[tuple[Features, bool]]) -> Linear:
    vectors = DictVectorizer(sparse=False)
    rows = vectors.fit_transform([row for row, _ in pairs])
    model = LogisticRegression(max_iter=1000).fit(rows, [truth for _, truth in pairs])
    named = {name: w for name, w in _named(vectors, model.coef_[0]).items() if w or name == "bias"}
    return named | {"bias": round(named["bias"] + float(model.intercept_[0]), 3)}


def _named(vectors: DictVectorizer, values: np.ndarray) -> dict[str, float]:
    return dict(zip(vectors.feature_names_, values.round(3).tolist(), strict=True))
