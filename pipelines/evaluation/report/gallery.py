"""The questions on which an arm gained most and lost most, with their pictures."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ....models.data_urls import data_url
from ....models.types import Size
from ..intervals import Column
from ..trials import Trial

CARDS = 6  # of wins, and again of losses
THUMBNAIL = (520, 520)


@dataclass(frozen=True)
class Card:
    trial: Trial
    won: bool
    size: Size
    picture: str  # data URLs
    crop: str | None


def gallery(
    trials: Iterable[Trial],
    gains: Column,
    images: Iterable[int],
    arm: str,
    image_of: Callable[[Trial, int | None], Image.Image],
) -> list[Card]:
    """`gains` and `images` have a row for each trial. No image is shown twice on one side."""
    images = list(images)
    chosen = [*_largest(gains, images), *_largest(-gains, images)]
    cards = {
        row: _card(trial, arm, bool(gains[row] > 0), image_of(trial, trial.arms[arm].page))
        for row, trial in enumerate(trials)
        if row in chosen
    }
    return [cards[row] for row in chosen]


def _largest(gains: Column, images: list[int]) -> list[int]:
    by_image: dict[int, int] = {}
    shuffled = np.random.default_rng(0).permutation(len(gains))  # or ties all go to one source
    for row in np.lexsort((shuffled, -gains)):
        if len(by_image) == CARDS or not gains[row] > 0:
            break
        by_image.setdefault(images[row], int(row))
    return list(by_image.values())


def _card(trial: Trial, arm: str, won: bool, image: Image.Image) -> Card:
    region = trial.arms[arm].region
    crop = _small(image.crop(region.pixels())) if region else None
    return Card(trial, won, image.size, _small(image), crop)


def _small(image: Image.Image) -> str:
    if max(image.size) > max(THUMBNAIL):
        image = image.copy()
        image.thumbnail(THUMBNAIL)
    return data_url(image, "jpeg")
