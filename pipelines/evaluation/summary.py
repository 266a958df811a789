"""The paper's tables: every arm's scores over all questions, by source and by domain."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args

import numpy as np

from ..datasets import DOMAINS
from .intervals import Estimate, bootstrap, count, mean
from .reliability import Bin, calibration_error, reliability
from .sheet import TALL, AnswerScore, BoxScore, Measure, Rows, Sheet, StatusScore

_HEADLINES: tuple[Measure, ...] = ("judge", "anls", "box_accuracy", "absent_not_found")


@dataclass(frozen=True, kw_only=True)
class Means:
    """Each is None where no question has it."""

    judge: float | None
    anls: float | None
    contains: float | None
    exact: float | None
    exact_match: float | None
    vqa_accuracy: float | None
    relaxed_accuracy: float | None
    box_accuracy: float | None
    crop_holds_box: float | None
    evidence_iou: float | None
    box_accuracy_without_tall: float | None
    crop_holds_box_without_tall: float | None
    evidence_iou_without_tall: float | None
    verified: float | None
    verified_precision: float | None
    not_found: float | None
    absent_not_found: float | None
    absent_verified: float | None
    right_page: float | None
    calibration_error: float | None
    seconds_per_question: float | None
    image_tokens_per_question: float | None


@dataclass(frozen=True, kw_only=True)
class Scores(Means):
    n: int  # questions that were scored
    absent: int  # further questions, about what the image lacks
    failed: int  # further questions, on which the engine gave an error
    judge_failed: int  # of `n`, those that are missing from `judge`
    gains: dict[str, Estimate]  # by score: this arm's less the baseline's, question by question
    reliability: list[Bin]  # confidence against `exact`


@dataclass(frozen=True, kw_only=True)
class Summary:
    questions: int
    images: int
    boxes: int
    tall_boxes: int
    headline: Measure
    baseline: str | None
    arms: dict[str, Scores]
    sources: dict[str, dict[str, Scores]]
    # As in the paper, these two are means of their sources' means.
    domains: dict[str, dict[str, Means]]
    average: dict[str, Means]


def summarise(sheet: Sheet, baseline: str | None, seed: int) -> Summary:
    def table(rows: Rows) -> dict[str, Scores]:
        return {arm: _scores(sheet, arm, rows, baseline, seed) for arm in sheet.arms}

    def across(names: Sequence[str]) -> dict[str, Means]:
        return {arm: _mean_of([sources[name][arm] for name in names]) for arm in sheet.arms}

    published = [source for source in DOMAINS if source in sheet.sources]
    sources = {name: table(sheet.rows(name)) for name in dict.fromkeys(published + sheet.sources)}
    return Summary(
        questions=len(sheet),
        images=len(set(sheet.image)),
        boxes=count(sheet.box_area),
        tall_boxes=int((sheet.box_height > TALL).sum()),
        headline=_headline(sheet),
        baseline=baseline,
        arms=table(sheet.rows()) if len(sources) > 1 else next(iter(sources.values())),
        sources=sources,
        domains={
            name: across([source for source in published if DOMAINS[source] == name])
            for name in dict.fromkeys(DOMAINS[source] for source in published)
        },
        average=across(published) if published else {},
    )


def _headline(sheet: Sheet) -> Measure:
    """The score that the charts and the gallery go by."""
    return max(_HEADLINES, key=sheet.has)  # the first that it has


def _scores(sheet: Sheet, arm: str, rows: Rows, baseline: str | None, seed: int) -> Scores:
    def average(measure: Measure, rows: Rows = rows) -> float | None:
        return mean(sheet.column(arm, measure)[rows])

    def total(measure: Measure) -> int:
        return int(np.nansum(sheet.column(arm, measure)[rows]))

    gains = {}
    for score in get_args(AnswerScore) if baseline and arm != baseline else ():
        differences = sheet.column(arm, score) - sheet.column(baseline or arm, score)
        if gain := bootstrap(differences[rows], sheet.image[rows], seed):
            gains[score] = gain
    without_tall = rows & (sheet.box_height <= TALL)
    bins = reliability(sheet.column(arm, "confidence")[rows], sheet.column(arm, "exact")[rows])
    return Scores(
        **{
            score: average(score) for score in get_args(Literal[AnswerScore, BoxScore, StatusScore])
        },
        **{f"{score}_without_tall": average(score, without_tall) for score in get_args(BoxScore)},
        calibration_error=calibration_error(bins),
        seconds_per_question=average("seconds"),
        image_tokens_per_question=average("image_tokens"),
        n=count(sheet.column(arm, "scored")[rows]),
        absent=count(sheet.column(arm, "absent_not_found")[rows]),
        failed=total("failed"),
        judge_failed=total("judge_failed"),
        gains=gains,
        reliability=bins,
    )


def _mean_of(sources: Sequence[Means]) -> Means:
    def average(name: str) -> float | None:
        return mean(np.array([getattr(source, name) for source in sources], dtype=float))

    return Means(**{field.name: average(field.name) for field in fields(Means)})
