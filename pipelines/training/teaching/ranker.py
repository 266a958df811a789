"""A lesson's first half: which spans are like those that the labels point at."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from ...documents.extraction.labels import Labeller
from ...documents.extraction.values import convert
from ...documents.extraction.wanted import Wanted
from ...grounding.learned.lessons import Lesson
from ...grounding.learned.shortlists import NOTHING, Shortlist, Stretch, offered, value_of, words_on
from ...grounding.learned.spellings import is_wordy
from ...grounding.learned.stretches import Form
from ...grounding.readings import Said
from ...grounding.shapes import Kind, has_shape
from ...grounding.weights import Linear
from ...pages.spans import Span
from .fitting import Choice, Options
from .keys import MISREAD, Key
from .records import Paper, Trial

# How far the untaught ranking counts is not fitted. Where it is mostly right, it would explain the
# examples alone, and the lesson would learn nothing for the pages where it is wrong.
_USUAL = {"usual": -1.2, "usual.odds": 1.5}
_PRIOR = _USUAL | {"cut.start": -0.7, "cut.end": -0.7, "cut.in_word": -1.5, "unclosed": -1.5}
_PENALTY = 0.1
_LANDMARKS = 8
# The weight of a file with its answer taken out, as one that has none: in how good a span must be,
# and in what makes it good. There it would bend the ranking, which has few files to spare.
_BLANKED, _BLANKED_IN_RANKING = 0.3, 0.03
_KINDS: tuple[Kind, ...] = "date", "time", "email", "web", "amount", "number", "address"


@dataclass(frozen=True, eq=False)
class Example:
    paper: Paper
    key: Key

    @cached_property
    def places(self) -> list[Span]:
        return [each.span for each in self.key.nearly]

    @cached_property
    def words(self) -> set[str]:
        return words_on(self.key.pages)

    @property
    def trial(self) -> Trial | None:
        return self.paper.trials.get(self.key.label.topic.name)

    @property
    def readings(self) -> Mapping[str, Said]:
        return self.trial.readings if self.trial else {}


class Ranker:
    """Describes each example's spans once, for all the fits of a cross-validation."""

    def __init__(self, examples: Sequence[Example]) -> None:
        topic, spans = examples[0].key.label.topic, [e.places[0] for e in examples if e.places]
        wording = Wanted(topic.leaf).name if topic.leaf else topic.name
        self._blank = Lesson(wording=wording, kind=_kind(spans), form=Form.of(spans))
        self._options, self._leaf = Options(), topic.leaf
        self._found: dict[Example, tuple[list[Stretch], list[Choice]]] = {}
        for example in examples:
            found = list(offered(self._blank, example.key.pages, example.paper.last_page))
            numbers = self._options.add([*(parts for _, parts in found), [NOTHING]])
            stretches = [stretch for stretch, _ in found]
            self._found[example] = stretches, _choices(example, stretches, numbers)

    def lesson(self, examples: Sequence[Example]) -> Lesson:
        choices = [self._found[each][1][0] for each in examples]
        blanked = [choice for each in examples for choice in self._found[each][1][1:]]

        def fit(weight: float, start: Linear, is_free: Callable[[str], bool]) -> dict[str, float]:
            weighed = [*choices, *(each._replace(weight=weight) for each in blanked)]
            return self._options.fit(weighed, start, _PENALTY, is_free=is_free)

        rank = fit(_BLANKED_IN_RANKING, _PRIOR, lambda name: name not in _USUAL)
        rank = fit(_BLANKED, rank, lambda name: name in NOTHING)
        answers = (str(a) for each in examples if each.places for a in each.key.label.answers[:1])
        known = tuple(filter(is_wordy, answers))
        originals = {each.paper.original: each.words for each in examples}
        uses = Counter(word for words in originals.values() for word in words)
        usual = tuple(sorted(word for word, count in uses.items() if count > 1))
        absence = fmean(not each.key.label.answers for each in examples)
        return replace(self._blank, rank=rank, known=known, vocabulary=usual, absence=absence)

    def labels(self, lesson: Lesson) -> tuple[str, ...]:
        """Of each example's best right span: the words before it, or else those over it."""
        scores, pairs = self._options.scores(lesson.rank), []
        for example, (stretches, (choice, *_)) in self._found.items():
            if choice.right[:-1].any():
                span, page = stretches[
                    np.where(choice.right, scores[choice.options], -np.inf).argmax()
                ]
                labels = Labeller(example.key.pages[page]).of(span)
                pairs.append((example.paper.original, labels.near, labels.above))
        counts = Counter(label for _, *own in set(pairs) for label in own if label)
        usual = Counter(next((each for each in own if counts[each] > 1), "") for _, *own in pairs)
        return tuple(label for label, _ in usual.most_common() if label)

    def landmarks(self) -> tuple[str, ...]:
        """Words that most pages with an answer have and their files' others lack, best first."""
        odds = Counter[str]()
        for example in self._found:
            pages, own = example.key.pages, {each.page for each in example.key.nearly}
            here = words_on({n: pages[n] for n in own})
            elsewhere = words_on({n: pages[n] for n in pages.keys() - own})
            odds.update(sorted(here - elsewhere) if elsewhere else ())
        best = odds.most_common(_LANDMARKS)
        return tuple(word for word, count in best if 2 * count > len(self._found))

    def shortlists(self, lesson: Lesson, examples: Sequence[Example]) -> list[Shortlist]:
        scores, shortlists = self._options.scores(lesson.rank), []
        for example in examples:
            stretches, (choice, *_) = self._found[example]
            shortlist = Shortlist.scored(lesson, stretches, scores[choice.options], example.words)
            if leaf := self._leaf:
                ways = example.key.conventions
                picks = [pick for pick in shortlist.picks if convert(pick.span.text, leaf, ways)]
                shortlist = replace(shortlist, picks=picks)
            shortlists.append(shortlist)
        return shortlists


def _choices(example: Example, stretches: list[Stretch], numbers: np.ndarray) -> list[Choice]:
    """The example, and then the same without its answer, which sets how good a span must be."""
    key, values = example.key, {value_of(span) for span in example.places}
    right = np.array([*(value_of(s.span) in values for s in stretches), not key.label.answers])
    if values and not (key.printed and right.any()):  # the nearest that can be offered
        alike = np.array([*(key.likeness(each.span.text) for each in stretches), 0])
        right = alike >= max(alike.max(), MISREAD)
    if not right[:-1].any():
        return [Choice(numbers, right)]
    taken = [piece for at in np.flatnonzero(right) for piece in stretches[at].span.pieces]
    lines = {piece.run for piece in taken}

    def is_apart(span: Span) -> bool:
        shared = ((a, b) for a in span.pieces if a.run in lines for b in taken if a.run is b.run)
        return not any(a.start < b.end and b.start < a.end for a, b in shared)

    others = numbers[[*(is_apart(each.span) for each in stretches), True]]
    return [Choice(numbers, right), Choice(others, others == numbers[-1])]


def _kind(spans: Sequence[Span]) -> Kind | None:
    kinds = Counter[Kind | None](
        next((k for k in _KINDS if has_shape(s.text, k)), None) for s in spans
    )
    kind, count = kinds.most_common(1)[0]
    return kind if 2 * count > len(spans) else None
