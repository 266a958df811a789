"""Options with tick boxes. All are printed, so that a reader's quote of one proves nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..pages.spans import Span
from ..pages.words import MARKS, Layout, Run

_WORDS = re.compile(f"[^{''.join(MARKS)}]+")
_FOR_MARKED = re.compile(r"(?i)\b(?:ticked|circled|(?:is|are) (?:checked|selected))\b")
_FOR_UNMARKED = re.compile(r"(?i)n['’]t\b|\b(?:not|un(?:tick|check|select|mark)ed|blank|empty)\b")
_UNPROVED, _UNMARKED = 0.8, 0.4  # what is left of an answer's chance. They are not fitted.


class Choice(NamedTuple):
    span: Span
    doubt: float  # a factor for its chance


def in_place_of(span: Span, layout: Layout, question: str) -> Choice | None:
    """For a span that no tick bears out: the one option beside it that has one, or else itself."""
    if span.tick is None:
        return Choice(span, _UNPROVED) if _FOR_MARKED.search(question) else None
    if _FOR_UNMARKED.search(question):
        return Choice(span, _UNMARKED if span.tick else _UNPROVED)
    if span.tick:
        return None
    options = (each for run in _group(span.pieces[0].run, layout) for each in _options(run))
    ticked = [each for each in options if each.tick]
    return Choice(ticked[0], _UNPROVED) if len(ticked) == 1 else Choice(span, _UNMARKED)


def _group(run: Run, layout: Layout) -> list[Run]:
    """Its row from one label to the next, or if it is alone there, its list."""
    row: list[Run] = []
    for each in layout.level_with(run):
        if ":" in each.text and run in row:
            break
        row = [each] if ":" in each.text else [*row, each]
    if sum(sign in MARKS for each in row for sign in each.text) > 1:
        return row
    lists: dict[Run | None, list[Run]] = {}
    for each in (each for each in layout.runs if each.has_marks):
        lists[each.below] = lists.setdefault(each, [])
        lists[each].append(each)
    return lists.get(run, [])


def _options(run: Run) -> Iterator[Span]:
    for words in _WORDS.finditer(run.text):
        if tokens := [each for each in run.tokens if words.start() <= each.start < words.end()]:
            yield Span.of(tokens)
