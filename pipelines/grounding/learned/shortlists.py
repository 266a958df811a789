"""The values of a file that a lesson thinks likeliest, before the model has read anything."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...pages.spans import Span
from ...pages.words import Layout
from ..needs import Need
from ..ranking import described
from ..weights import Features, fitted, score
from .lessons import Lesson
from .spellings import Spellings
from .stretches import stretches
from .traits import Traits

NOTHING: Features = {"nothing": 1}  # of the answer that there is none
MOST_PICKS = 12
_UNLIKELY = 8  # the log-odds against a span at which the untaught ranking says no more of it


class Stretch(NamedTuple):
    span: Span
    page: int


class Pick(NamedTuple):
    """One value, at the best of the places that print it."""

    span: Span
    page: int
    share: float
    known: str | None = None  # the earlier answer that it is, or is a misreading of
    mended: str = ""  # that, or else its text with the letters that such answers suggest


@dataclass(frozen=True)
class Shortlist:
    lesson: Lesson
    picks: Sequence[Pick]  # best first
    absent: float  # the share of there being no answer
    strangeness: float  # the share of the pages' words that are new to the lesson

    @classmethod
    def of(cls, lesson: Lesson, pages: Mapping[int, Layout], last: int) -> Self:
        """`last` is the number of the file's last page. This blocks."""
        found, known = list(offered(lesson, pages, last)), dict[int, float]()
        for part in (part for _, parts in found for part in parts if id(part) not in known):
            known[id(part)] = score(lesson.rank, part)
        scores = [sum(known[id(part)] for part in parts) for _, parts in found]
        every, scores = [stretch for stretch, _ in found], [*scores, score(lesson.rank, NOTHING)]
        return cls.scored(lesson, every, np.array(scores), words_on(pages))

    @classmethod
    def scored(
        cls, lesson: Lesson, found: Sequence[Stretch], scores: np.ndarray, words: set[str]
    ) -> Self:
        """The last score is that of no answer."""
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        picks: dict[str, Pick] = {}
        for at in np.argsort(-shares[:-1], kind="stable")[: 8 * MOST_PICKS]:
            span, page = found[at]
            pick = picks.get(value := value_of(span), Pick(span, page, 0))
            picks[value] = pick._replace(share=pick.share + float(shares[at]))
        best = sorted(picks.values(), key=lambda pick: -pick.share)[:MOST_PICKS]
        best = [_spelled(pick, lesson.spellings) for pick in best]
        strangeness = len(words.difference(lesson.vocabulary)) / (len(words) or 1)
        return cls(lesson, best, float(shares[-1]), strangeness)

    def on(self, page: int) -> Self:
        return replace(self, picks=[pick for pick in self.picks if pick.page == page])


def _spelled(pick: Pick, spellings: Spellings) -> Pick:
    known = spellings.of(pick.span.text)
    return pick._replace(known=known, mended=known or spellings.mended(pick.span))


def words_on(pages: Mapping[int, Layout]) -> set[str]:
    return {t.text for page in pages.values() for t in page.tokens if t.text.isalpha()}


def value_of(span: Span) -> str:
    """The same wherever and however it is printed, but for its sign."""
    is_negative = span.text[:1] in "-\u2013\u2212(" or span.text.endswith("-")
    return "-" * (is_negative and not span.words[-1].isalpha()) + "".join(span.words)


def offered(
    lesson: Lesson, pages: Mapping[int, Layout], last: int
) -> Iterator[tuple[Stretch, list[Features]]]:
    """Each with its features' parts. One is what the untaught ranking thinks of it."""
    for number, layout in pages.items():
        if not layout.runs:
            continue
        need, traits = Need.of(lesson.wording, layout), Traits(layout, number, last)
        need = replace(need, way="printed", kind=lesson.kind or need.kind)
        usual = {span: score(fitted().layout, row) for span, row in described(layout, need, {})}
        least = np.logaddexp.reduce(list(usual.values())) - _UNLIKELY
        fitting = (span for span in usual if lesson.form.suits("".join(span.words)))
        for span in dict.fromkeys([*stretches(layout, lesson.form), *fitting]):
            parts = traits.of(span)
            if span in usual:
                parts.append({"usual": 1, "usual.odds": float(max(usual[span] - least, 0)) / 4})
            yield Stretch(span, number), parts
