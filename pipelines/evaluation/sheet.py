"""Trials as columns of numbers: all that a summary or a chart needs, at 8 bytes a score."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .intervals import Column
from .trials import Outcome, Trial

AnswerScore = Literal[
    "judge", "anls", "contains", "exact_match", "vqa_accuracy", "relaxed_accuracy"
]
Measure = Literal[
    AnswerScore,
    "box_accuracy",
    "crop_holds_box",
    "seconds",
    "image_tokens",
    "scored",
    "failed",
    "judge_failed",
]
Rows = NDArray[np.bool_]  # [trials]: which of them to count

IOU_THRESHOLD = 0.5
TALL = 0.25  # of the image's height; a box matched by OCR that spans more is usually a mismatch


class Sheet:
    """Every column has a row for each trial."""

    def __init__(self, trials: Iterable[Trial], arms: Sequence[str]) -> None:
        self.arms = list(arms)
        self.warnings = {arm: Counter[str]() for arm in arms}
        self.first_error: str | None = None
        self.first_judge_error: str | None = None
        sources: dict[str, int] = {}
        images: dict[object, int] = {}
        keys, boxes, measured = array("q"), array("d"), array("d")
        for trial in trials:
            keys.append(sources.setdefault(trial.source, len(sources)))
            keys.append(images.setdefault((trial.image, trial.page), len(images)))
            boxes.extend(_box_measures(trial))
            for arm in arms:
                measured.extend(_measures(trial.arms.get(arm)))
            self._note(trial)
        self.sources = list(sources)
        self._source, self.image = np.array(keys, dtype=np.int64).reshape(-1, 2).T
        # The true box: its share of the image's area and of its height, and its side if square.
        self.box_area, self.box_height, self.box_side = np.array(boxes).reshape(-1, 3).T
        self._measured = np.frombuffer(measured).reshape(len(self), len(arms), -1)

    def __len__(self) -> int:
        return len(self.image)

    def column(self, arm: str, measure: Measure) -> Column:
        return self._measured[:, self.arms.index(arm), get_args(Measure).index(measure)]

    def rows(self, source: str | None = None) -> Rows:
        if source is None:
            return np.ones(len(self), dtype=bool)
        return self._source == self.sources.index(source)

    def has(self, measure: Measure) -> bool:
        return any(not np.isnan(self.column(arm, measure)).all() for arm in self.arms)

    def _note(self, trial: Trial) -> None:
        for arm, outcome in trial.arms.items():
            self.warnings[arm].update(outcome.warnings)
            self.first_error = self.first_error or outcome.error
            self.first_judge_error = self.first_judge_error or outcome.judge_error


def _box_measures(trial: Trial) -> list[float]:
    if (box := trial.box) is None:
        return [np.nan] * 3
    width, height = trial.size
    return [box.area / (width * height), box.height / height, box.area**0.5]


def _measures(outcome: Outcome | None) -> list[float]:
    """In the order of `Measure`."""
    if outcome is None:
        return [np.nan] * len(get_args(Measure))
    values = [
        *(getattr(outcome, score) for score in get_args(AnswerScore)),
        None if outcome.iou is None else outcome.iou >= IOU_THRESHOLD,
        outcome.crop_holds_box,
        outcome.seconds,
        (outcome.usage and outcome.usage.image_tokens) or None,  # a remote engine does not say
        outcome.error is None or None,
        outcome.error is not None,
        outcome.judge_error is not None,
    ]
    return [np.nan if value is None else float(value) for value in values]
