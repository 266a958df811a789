"""From labelled files to a lesson for each topic, and an honest account of it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...documents.extraction.values import Conventions
from ...grounding.decision import READERS
from ...grounding.learned.hearings import UNTAUGHT, Hearing
from ...grounding.learned.lessons import Lesson
from ...pages.words import Layout
from .account import Heard, account, verified_from
from .fitting import choosing, logistic
from .keys import Key
from .ranker import Example, Ranker
from .records import LEAST_FILES, Outcome, Paper, Topic

PRIORS = Path(__file__).with_name("priors.json")
FOLDS = 5
_PENALTY = 1.5  # twenty examples move these weights a little, and two hundred a lot
# Whatever a few examples suggest, no reader's agreement counts against an answer.
SIGNS = {f"{r}{way}": 1 for r in (*READERS, UNTAUGHT) for way in ("", ".same", ".whole", ".sure")}
SIGNS |= {"doubt": -1, "doubt.unseen": -1, "rivalled": -1, "nothing.share": 1, "learned": 1}
SIGNS |= {"strange": -1, "overruled": -1, "nothing.untaught": 1}


@dataclass(frozen=True)
class Priors:
    """How far each reader is usually to be trusted. benchmarks/fit_lessons.py writes them."""

    join: dict[str, float]
    right: dict[str, float]


@cache
def priors() -> Priors:
    return Priors(**json.loads(PRIORS.read_text()))


def teach(papers: Sequence[Paper]) -> list[Outcome]:
    """This takes seconds, and makes no call to a model."""
    topics = examples_of(papers)
    taught = {topic: _taught(own) for topic, own in topics.items() if _is_enough(own)}
    threshold = verified_from([each for _, heard in taught.values() for each in heard])
    outcomes = []
    for topic, examples in topics.items():
        lesson, heard = taught.get(topic, (None, []))
        lesson = lesson and replace(lesson, verified_from=threshold)
        outcomes.append(account(examples, lesson, _with(heard, verified_from=threshold)))
    return outcomes


def examples_of(papers: Sequence[Paper]) -> dict[Topic, list[Example]]:
    topics = defaultdict[Topic, list[Example]](list)
    for paper in papers:
        pages = {number: Layout(reading.lines) for number, reading in paper.pages.items()}
        conventions = Conventions.of(run.text for page in pages.values() for run in page.runs)
        for label in paper.labels:
            topics[label.topic].append(Example(paper, Key(label, pages, conventions)))
    return topics


def held_out(ranker: Ranker, known: Sequence[Example], unseen: Sequence[Example]) -> list[Heard]:
    """The unseen examples, before a ranker that only the known ones taught."""
    shortlists = ranker.shortlists(ranker.lesson(known), unseen)
    pairs = zip(unseen, shortlists, strict=True)
    return [Heard(example, Hearing(shortlist, example.readings)) for example, shortlist in pairs]


def _taught(examples: Sequence[Example]) -> tuple[Lesson, list[Heard]]:
    """The lesson from all examples, and each as it fares with one from the other folds."""
    ranker = Ranker(examples)
    folds = [held_out(ranker, known, unseen) for known, unseen in _folds(examples)]
    respells = _respelling_helps([each for fold in folds for each in fold])
    folds = [_with(fold, respells=respells) for fold in folds]
    weights = {}
    for name, fit in (("join", _join), ("right", _right)):
        weights[name] = fit([each for fold in folds for each in fold])
        others = ([each for o in folds if o is not fold for each in o] for fold in folds)
        folds = [_with(f, **{name: fit(rest)}) for f, rest in zip(folds, others, strict=True)]
    lesson = ranker.lesson(examples)
    lesson = replace(lesson, labels=ranker.labels(lesson), landmarks=ranker.landmarks())
    lesson = replace(lesson, respells=respells, **weights)
    return lesson, [each for fold in folds for each in fold]


def _join(heard: Sequence[Heard]) -> dict[str, float]:
    return choosing((each.marked for each in heard), priors().join, _PENALTY, SIGNS)


def _right(heard: Sequence[Heard]) -> dict[str, float]:
    pairs = ((each.hearing.signs, each.is_right) for each in heard)
    return logistic(pairs, priors().right, _PENALTY, SIGNS)


def _respelling_helps(heard: Sequence[Heard]) -> bool:
    """Where answers recur, and what looks like a misreading of one seldom is another answer."""
    plain, respelled = (_with(heard, respells=way, join=priors().join) for way in (False, True))
    changes = [b.is_right - a.is_right for a, b in zip(plain, respelled, strict=True)]
    recurs = any(each.hearing.best.has("known") for each in respelled)
    return recurs and 3 * changes.count(-1) <= changes.count(1)


def _is_enough(examples: Sequence[Example]) -> bool:
    originals = {each.paper.original for each in examples}
    if len(originals) < LEAST_FILES:  # known without looking for a single answer
        return False
    return len({each.paper.original for each in examples if each.places}) >= LEAST_FILES


def _folds(examples: Sequence[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """The known and the unseen. A file and its copies are never on both sides."""
    originals = sorted({each.paper.original for each in examples})
    for fold in range(min(FOLDS, len(originals))):
        unseen = set(originals[fold::FOLDS])
        yield (
            [each for each in examples if each.paper.original not in unseen],
            [each for each in examples if each.paper.original in unseen],
        )


def _with(heard: Sequence[Heard], **changes: Any) -> list[Heard]:
    return [each.taught(**changes) for each in heard]
