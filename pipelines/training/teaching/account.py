"""What held-out examples say of a lesson: whether it helps, what to trust, and whom to doubt."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...grounding.learned.hearings import UNTAUGHT, Hearing
from ...grounding.learned.lessons import Lesson
from ...grounding.learned.spellings import is_wordy
from ...grounding.weights import Features
from .keys import MISREAD
from .ranker import Example
from .records import LEAST_FILES, Doubt, Outcome, Tally

PRECISION = 0.95
VERIFIED_FROM = 0.87  # the least chance of being right. Most of those above it are far above.
_MANY = 40  # answers, among which the count of errors varies by two
_ACCUSING = 0.8  # the confidence from which the label, not the lesson, is likelier to be wrong
_Z = 1.28  # the base model's score on all files is above its bound nine times in ten


@dataclass(frozen=True)
class Heard:
    example: Example
    hearing: Hearing

    @cached_property
    def is_right(self) -> bool:
        return self.example.key.is_right(self.hearing.best.text)

    @property
    def marked(self) -> list[tuple[Features, bool]]:
        return [(o.features, self.example.key.is_right(o.text)) for o in self.hearing.options]

    def taught(self, **changes: Any) -> "Heard":
        """With these changes to its lesson."""
        shortlist = self.hearing.shortlist
        shortlist = replace(shortlist, lesson=replace(shortlist.lesson, **changes))
        return Heard(self.example, Hearing(shortlist, self.hearing.readings))


def verified_from(heard: Sequence[Heard]) -> float:
    """The confidence from which these answers keep the precision.

    One topic has too few to say. And an error or two are excused: they may be chance or the
    label's own, and a higher bar would then often lose most answers for no precision.
    """
    likely = [e for e in heard if e.hearing.is_quoted and e.hearing.confidence >= VERIFIED_FROM]
    left_out = _surest_first(likely)[_trusted(likely, excused=1 + (len(likely) >= _MANY)) :]
    return min(left_out[0].hearing.confidence + 1e-3, 1) if left_out else VERIFIED_FROM


def account(examples: Sequence[Example], lesson: Lesson | None, heard: Sequence[Heard]) -> Outcome:
    tried = [each for each in examples if each.trial]
    is_few = len({each.paper.original for each in examples}) < LEAST_FILES
    outcome = Outcome(
        topic=examples[0].key.label.topic,
        verdict="too_few" if is_few else "not_printed",
        lesson=None,
        examples=len(examples),
        before=_tally(map(_was_right, tried)),
        not_on_page=() if is_few else tuple(_not_on_page(examples)),
    )
    if lesson is None:
        return outcome
    after = _tally(each.is_right for each in heard)
    helps = _helps(outcome.before, after, heard)
    trusted = _surest_first(heard)[: _trusted(heard)]
    return replace(
        outcome,
        verdict="learned" if helps else "no_better",
        lesson=lesson if helps else None,
        after=after,
        after_where_tried=_tally(each.is_right for each in heard if each.example.trial),
        unchecked=len(trusted) / len(heard),
        unchecked_from=math.floor(100 * trusted[-1].hearing.confidence) / 100 if trusted else None,
        likely_mistakes=tuple(_likely_mistakes(heard)),
    )


def _helps(before: Tally, after: Tally, heard: Sequence[Heard]) -> bool:
    """A few trials give the base model's score roughly. If it won those, they count in full."""
    if before.of < after.of:
        if sum(each.is_right for each in heard if each.example.trial) < before.right:
            return after.right / after.of >= before.right / before.of
        return after.right / after.of > _at_least(before, after.of)
    trials = [each.example.trial for each in heard]
    were = sum(trial is not None and trial.status == "verified" for trial in trials)
    are = sum(each.hearing.status == "verified" and each.is_right for each in heard)
    return (after.right, are) > (before.right, were)


def _at_least(sample: Tally, among: int) -> float:
    """Wilson's bound, narrowed by the share of the files that the sample covers."""
    right, n = sample.right, sample.of
    if not n:
        return 0.5
    z2 = _Z**2 * (among - n) / (among - 1)
    return (right + z2 / 2 - math.sqrt(z2 * right * (n - right) / n + z2**2 / 4)) / (n + z2)


def _trusted(heard: Sequence[Heard], excused: int = 0) -> int:
    """How many of the surest are right as often as promised."""
    right, most = excused, 0
    for count, each in enumerate(_surest_first(heard), 1):
        right += each.is_right
        most = count if right >= PRECISION * count else most
    return most


def _not_on_page(examples: Sequence[Example]) -> Iterator[Doubt]:
    for each in examples:
        if each.key.label.answers and not each.key.printed:
            if not (near := next(iter(each.key.nearly), None)):
                yield _doubt(each)
            elif each.key.likeness(near.span.text) < 1:  # by more than an accent
                yield _doubt(each, near.span.text, near.page)


def _likely_mistakes(heard: Sequence[Heard]) -> Iterator[Doubt]:
    """Neither another spelling of the same value, nor what OCR may have misread."""
    for each in _surest_first(heard):
        key, (text, pick, _) = each.example.key, each.hearing.best
        if each.is_right or not pick or each.hearing.confidence < _ACCUSING or key.has_value(text):
            continue
        is_ocr = pick.span.pieces[0].run.source == "ocr"
        if not (is_ocr and is_wordy(text) and key.likeness(text) >= MISREAD):
            yield _doubt(each.example, text, pick.page)


def _doubt(example: Example, printed: str | None = None, page: int | None = None) -> Doubt:
    label = example.key.label
    return Doubt(label.row, example.paper.name, str(next(iter(label.answers), "")), printed, page)


def _was_right(example: Example) -> bool:
    return example.key.is_right(example.readings[UNTAUGHT].text)


def _surest_first(heard: Sequence[Heard]) -> list[Heard]:
    return sorted(heard, key=lambda each: -each.hearing.confidence)


def _tally(marks: Iterable[bool]) -> Tally:
    every = list(marks)
    return Tally(sum(every), len(every))
