"""Fitting the probe: a softmax over an image's cells, with a penalty on its weights."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...visual_cot.probe import Array, Probe, Projection, unit
from .heads import rank_heads
from .sightings import Sighting

HEADS = 8
IMAGE_DIRECTIONS, PROMPT_DIRECTIONS = 256, 16
PENALTY = 3.0  # against the sum of the losses, so it counts for less as the data grows
MAX_STEPS = 100
_SAMPLED_TOKENS = 8192  # that the image's directions are found from


def fit_probe(sightings: Sequence[Sighting]) -> Probe:
    image, prompt = _projections(sightings)
    probe = Probe(rank_heads(sightings, HEADS), image, prompt, np.empty(0, np.float32))
    clues, questions, overlaps = [], [], []
    for sighting in sightings:
        grid = probe.clues(draft := sighting.draft())
        clues.append(grid.reshape(-1, grid.shape[2]))
        questions.append(probe.question(draft))
        overlaps.append(sighting.overlaps(*grid.shape[:2]).ravel())
    return replace(probe, weights=_weights(clues, np.array(questions), overlaps))


def _projections(sightings: Sequence[Sighting]) -> tuple[Projection, Projection]:
    draw, share = np.random.default_rng(0), math.ceil(_SAMPLED_TOKENS / len(sightings))
    tokens, prompts = [], []
    for sighting in sightings:
        features = sighting.draft().features
        assert features
        cells = features.image.reshape(-1, features.image.shape[2])
        tokens.append(cells[draw.permutation(len(cells))[:share]])
        prompts.append(unit(features.prompt).ravel())
    return (
        _projection(np.concatenate(tokens), IMAGE_DIRECTIONS, whitening=0.5),
        _projection(np.array(prompts), PROMPT_DIRECTIONS, whitening=0.25),
    )


def _projection(states: Array, directions: int, whitening: float) -> Projection:
    """Onto principal components, the first with a spread of 1.

    A `whitening` of 1 would give them all that spread. With less, the minor ones stay smaller, so
    the penalty holds them back until there is data enough to need them.
    """
    from sklearn.utils.extmath import randomized_svd

    mean, count = states.mean(0), min(directions, *states.shape)
    _, sizes, axes = randomized_svd(states - mean, count, n_iter=2, random_state=0)  # pyright: ignore[reportArgumentType]
    spreads = sizes / math.sqrt(len(states)) + 1e-4
    scales = spreads**whitening * spreads[0] ** (1 - whitening)
    return Projection(mean, (axes.T / scales).astype(np.float32))


def _weights(clues: Sequence[Array], questions: Array, overlaps: Sequence[Array]) -> Array:
    """Each question has [cells, clues], [directions] and [cells]. Returns [clues, directions].

    Half of the loss asks for probability spread over the true box, which centres the crop on it.
    Half asks only for probability somewhere on it, which forgives a box that is far too large.
    """
    from scipy.optimize import minimize

    shape = clues[0].shape[1], questions.shape[1]

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        by_question = questions @ flat.reshape(shape).T.astype(np.float32)  # [questions, clues]
        loss, slopes = PENALTY / 2 * flat @ flat, []
        for cells, weights, overlap in zip(clues, by_question, overlaps, strict=True):
            scores = (cells @ weights).astype(np.float64)
            logs = scores - np.logaddexp.reduce(scores)
            spread, on_box = overlap / overlap.sum(), np.where(overlap > 0, logs, -np.inf)
            somewhere = np.logaddexp.reduce(on_box)
            loss -= (spread @ logs + somewhere) / 2
            excess = np.exp(logs) - (spread + np.exp(on_box - somewhere)) / 2
            slopes.append(excess.astype(np.float32) @ cells)
        return float(loss), (np.array(slopes).T @ questions).ravel() + PENALTY * flat

    options = {"maxiter": MAX_STEPS, "ftol": 1e-5}
    start = np.zeros(math.prod(shape))
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return best.x.reshape(shape).astype(np.float32)
