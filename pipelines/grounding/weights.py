"""The fitted numbers, which benchmarks/fit_grounding.py and fit_prose.py write."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

FILE = Path(__file__).with_name("weights.json")

Features = dict[str, float]
Linear = Mapping[str, float]  # by feature


@dataclass(frozen=True)
class Trust:
    """In an answer that has had no zoom."""

    right: Linear  # the log-odds that the best span is there and is right
    settled_from: float  # the chance of that from which more reading is not worth its time
    verified_from: float


@dataclass(frozen=True)
class Weights:
    layout: Linear  # ranks spans with no word from the model
    locate: Linear  # and with its reading of the text
    choose: Linear  # and with the zoom's too
    right: Linear  # the log-odds that the best span is the answer, if there is one
    absent: Linear  # that the page holds none
    guess: Linear  # that the model's own words are right
    verified_from: float  # a chance of being right
    absent_from: float  # a chance that there is no answer
    glance: Trust  # in the model's reading of a few rows
    page: Trust  # and of the page's text
    prose_right: Linear  # these four are for an answer that is quoted from a passage
    prose_absent: Linear
    prose_verified_from: float
    prose_absent_from: float


@cache
def fitted() -> Weights:
    return TypeAdapter(Weights).validate_json(FILE.read_bytes())


def score(weights: Linear, features: Mapping[str, float]) -> float:
    return sum(weights.get(name, 0) * value for name, value in features.items())


def chance(weights: Linear, features: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-score(weights, features)))


def capped(odds: float) -> float:
    """A reader's log-odds, up to those beyond which it says no more."""
    return min(max(odds, -6), 6)


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 0.005), 0.995)
    return math.log(bounded / (1 - bounded))
