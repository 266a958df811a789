"""Trials as columns of numbers: all that a summary or a chart needs, at 8 bytes a score."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .intervals import Column
from .scores import exact
from .trials import Outcome, Trial

AnswerScore = Literal[
    "judge", "anls", "contains", "exact", "exact_match", "vqa_accuracy", "relaxed_accuracy"
]
BoxScore = Literal["box_accuracy", "crop_holds_box", "evidence_iou"]
StatusScore = Literal[
    "verified",
    "verified_precision",
    "not_found",
    "absent_not_found",
    "absent_verified",
    "right_page",
]
Measure = Literal[
    AnswerScore,
    BoxScore,
    StatusScore,
    "confidence",
    "seconds",
    "image_tokens",
    "scored",
    "failed",
    "judge_failed",
]
Rows = NDArray[np.bool_]  # [trials]: which of them to count

_MEASURES: tuple[Measure, ...] = get_args(Measure)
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
                values = _measures(trial, trial.arms[arm]) if arm in trial.arms else {}
                measured.extend(np.nan if (v := values.get(m)) is None else v for m in _MEASURES)
            self._note(trial)
        self.sources = list(sources)
        self._source, self.image = np.array(keys, dtype=np.int64).reshape(-1, 2).T
        # The true box: its share of the image's area and of its height, and its side if square.
        self.box_area, self.box_height, self.box_side = np.array(boxes).reshape(-1, 3).T
        self._measured = np.frombuffer(measured).reshape(len(self), len(arms), -1)

    def __len__(self) -> int:
        return len(self.image)

    def column(self, arm: str, measure: Measure) -> Column:
        return self._measured[:, self.arms.index(arm), _MEASURES.index(measure)]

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


def _measures(trial: Trial, outcome: Outcome) -> dict[Measure, float | None]:
    """One that does not apply is None, or left out."""
    if outcome.error is not None:
        return {"failed": True}
    verified, not_found = outcome.status == "verified", outcome.status == "not_found"
    costs: dict[Measure, float | None] = {
        "seconds": outcome.seconds,
        # A remote engine does not say.
        "image_tokens": (outcome.usage and outcome.usage.image_tokens) or None,
    }
    if trial.is_absent:
        return {**costs, "absent_not_found": not_found, "absent_verified": verified}
    # Not the outcome's own score, which the older records of a resumed run may lack.
    right = None if outcome.answer is None else exact(outcome.answer, trial.answers)
    return {
        **costs,
        **{score: getattr(outcome, score) for score in get_args(AnswerScore)},
        "exact": right,
        "box_accuracy": None if outcome.iou is None else outcome.iou >= IOU_THRESHOLD,
        "crop_holds_box": outcome.crop_holds_box,
        "evidence_iou": outcome.evidence_iou,
        "right_page": outcome.right_page,
        "verified": None if right is None else verified,
        "verified_precision": right if verified else None,
        "not_found": not_found,
        "confidence": outcome.confidence,
        "scored": True,
        "judge_failed": outcome.judge_error is not None,
    }
