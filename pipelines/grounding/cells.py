"""A question that names a table's row by its label and a column by its heading, and no more."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..pages.matcher import FUNCTION_WORDS
from ..pages.spans import Piece, Span
from ..pages.words import Layout, Run, tokens_of
from .needs import Need
from .shapes import SHAPES

_YEAR = re.compile(r"(?:19|20)\d\d")
_SEVERAL = re.compile(r"[.,]\d+%? +\(?\d|\d +(?!\d{3}\b)\d")  # figures that were read as one line
_OF_ANY_FIGURE = {"amount", "big", "high", "large", "number", "value"}
_OWNER = re.compile(r"(?<=\s)(?:[A-Z]\S* )*\S+['\u2019]s\b|(?<=\bdid )(?:[A-Z]\S* )+\w+")
_HEADING_ROWS = 3
_REACH = 6  # in heights of the print. A heading may be centred over figures that are set right.


class Cell(NamedTuple):
    run: Run
    headings: Sequence[Run]  # from the top down

    @property
    def span(self) -> Span:
        """Accounts set the next column's currency close behind it."""
        return Span((Piece(self.run, 0, len(self.run.text.removesuffix(" $"))),))


class Lookup(NamedTuple):
    label: Run
    row: Sequence[Cell]
    named: Sequence[Cell]  # under the headings with most of the question's words

    @property
    def text(self) -> str:
        """A line for each of the row's cells, so that a model needn't count columns."""
        headings = (" ".join(run.text for run in cell.headings) for cell in self.row)
        pairs = zip(headings, self.row, strict=True)
        return "".join(f"{self.label.text}, {over}: {cell.span.text}\n" for over, cell in pairs)


@lru_cache(8)  # each way to an answer asks
def lookups(layout: Layout, need: Need) -> list[Lookup]:
    """Those with the longest label that the question has whole, if they leave nothing unsaid."""
    if not need.may_be_figure:
        return []
    words = _stems(need.subject | need.setting)
    labels = {run: _words_of([run]) for row in layout.rows for run in row[:-2]}
    named = {run: own for run, own in labels.items() if own <= words and not _is_figure(run)}
    longest = max(map(len, named.values()), default=0)
    found = (_lookup(layout, run, words - own) for run, own in named.items() if len(own) == longest)
    return [each for each in found if longest and each and _is_all(each, layout, need)]


def _lookup(layout: Layout, label: Run, words: set[str]) -> Lookup | None:
    """None unless the words tell one of the row's columns from another."""
    number = layout.row_of[label]
    figures = [run for run in layout.rows[number] if run.box.x0 > label.box.x0 and _is_figure(run)]
    rows = list(_heading_rows(layout.rows[:number], label, figures))[:_HEADING_ROWS][::-1]
    cells = []
    for run in figures:
        nearest = (min(each, key=lambda heading: _gap(heading, run)) for each in rows)
        cells.append(Cell(run, [each for each in nearest if _gap(each, run) < _REACH]))
    counts = [len(words & _words_of(cell.headings)) for cell in cells]
    named = [cell for cell, count in zip(cells, counts, strict=True) if count == max(counts)]
    is_told = len(named) < len(cells) and not _SEVERAL.search(named[0].run.text)
    return Lookup(label, cells, named) if is_told else None


def _is_all(lookup: Lookup, layout: Layout, need: Need) -> bool:
    """Whether the question's other words only say whose table it is, and which."""
    label, headings = _words_of([lookup.label]), lookup.named[0].headings
    asked = list(map(_stem, tokens_of(_OWNER.sub("", need.question))))
    known = label | _words_of(headings) | _stems(_OF_ANY_FIGURE)
    others = _stems(need.subject | need.setting) - known
    rest = others.intersection(asked)
    before = asked[: max((at for at, word in enumerate(asked) if word in label), default=0)]
    title = _words_of(row[0] for row in layout.rows[: layout.row_of[headings[-1]] + 1])
    rows, number = [_words_of(row) for row in layout.rows], layout.row_of[lookup.label]
    return not (
        rest.intersection(before)  # the tax on sales is not the sales
        or any(_YEAR.fullmatch(word) for word in rest - title)
        or not all(map(str.isalpha, rest.difference(*rows)))  # another version or item
        or any(words & rest and label <= words for words in rows)  # "Total paid", beside "Total"
        or any(words and words <= others for words in rows[number + 1 :])  # a later section
    )


def _heading_rows(
    rows: Sequence[Sequence[Run]], label: Run, figures: Sequence[Run]
) -> Iterator[list[Run]]:
    """The nearest few in a row, from the bottom up."""
    has_begun = False
    for row in reversed(rows):
        beyond = (run for run in row if run.box.x0 > label.box.x1)
        over = [run for run in beyond if any(_gap(run, each) < _REACH for each in figures)]
        if over and not any(map(_is_figure, over)):
            has_begun = True
            yield over
        elif has_begun:
            return


def _gap(heading: Run, figure: Run) -> float:
    return -heading.box.intersection(figure.box).width / (figure.box.height or 1)


def _words_of(runs: Iterable[Run]) -> set[str]:
    """A date in figures counts as its year too."""
    words = {token.text for run in runs for token in run.tokens} - FUNCTION_WORDS
    return _stems(words.union(*map(_YEAR.findall, words)))


def _stems(words: Iterable[str]) -> set[str]:
    return set(map(_stem, words))


def _stem(word: str) -> str:
    """Any shorter, and "interest income" would be "international income"."""
    return word.removesuffix("s") or word


def _is_figure(run: Run) -> bool:
    """A year or a date is more often a heading."""
    is_time = _YEAR.fullmatch(run.text) or SHAPES["date"].search(run.text)
    return not is_time and not any(token.text.isalpha() for token in run.tokens)
