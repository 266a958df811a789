"""Options with tick boxes. All are printed, so that a reader's quote of one proves nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..pages.spans import Span
from ..pages.words import MARKS, Layout, Run

_WORDS = re.compile(f"[^{''.join(MARKS)}]+")
_FOR_MARKED = re.compile(r"(?i)\b(?:is|are|was|were|been) (?:ticked|checked|selected|circled)\b")
_FOR_UNMARKED = re.compile(r"(?i)\b(?:not|un(?:ticked|checked|selected|marked)|blank|empty)\b")
_SWAPPED, _UNMARKED = 0.8, 0.4  # what is left of an answer's chance. They are not fitted.


class Choice(NamedTuple):
    span: Span
    doubt: float  # a factor for its chance


def in_place_of(span: Span, layout: Layout, question: str) -> Choice | None:
    """For a span that no tick bears out: the one option beside it that has one, or else itself."""
    if span.tick or (span.tick is None and not _FOR_MARKED.search(question)):
        return None
    if _FOR_UNMARKED.search(question):
        return Choice(span, _SWAPPED)
    group = _group(span.pieces[0].run, layout) if span.tick is False else []
    ticked = [each for run in group for each in _options(run) if each.tick]
    return Choice(ticked[0], _SWAPPED) if len(ticked) == 1 else Choice(span, _UNMARKED)


def _group(run: Run, layout: Layout) -> list[Run]:
    """Its row, or if it is alone there, its list."""
    row = layout.level_with(run)
    if sum(sign in MARKS for each in row for sign in each.text) > 1:
        return row
    lists: dict[Run | None, list[Run]] = {}
    for each in (each for each in layout.runs if not MARKS.keys().isdisjoint(each.text)):
        lists[each.below] = lists.setdefault(each, [])
        lists[each].append(each)
    return lists[run]


def _options(run: Run) -> Iterator[Span]:
    for words in _WORDS.finditer(run.text):
        if tokens := [each for each in run.tokens if words.start() <= each.start < words.end()]:
            yield Span.of(tokens)
