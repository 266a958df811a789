"""A question that names a table's row by its label and a column by its heading."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..boxes import Box
from ..pages.matcher import FUNCTION_WORDS, is_like
from ..pages.spans import Piece, Span
from ..pages.words import Layout, Run
from .needs import Need
from .shapes import SHAPES

_YEAR = re.compile(r"(?:19|20)\d\d")
_FIGURE = re.compile(r"\(?\d+(?:[.,'/:-]\d+| \d{3}\b(?![.,]\d{3}))*\)?")  # a line may hold several
_HEADING_ROWS = 3
_REACH = 6  # in heights of the print. A heading may be centred over figures that are set right.


class Cell(NamedTuple):
    span: Span
    label: Run
    headings: Sequence[Run]  # from the top down
    points: int  # the question's words that these have, less the label's other words

    @property
    def text(self) -> str:
        """On a line of its own, where a model needn't count columns."""
        heading = " ".join(run.text for run in self.headings)
        return f"{self.label.text}, {heading}: {self.span.text}"


def named_cells(layout: Layout, need: Need) -> list[Cell]:
    """Best first. A row has none unless the question tells one of its columns from another."""
    words = need.subject | need.setting
    labels = _labels(layout) if need.may_be_figure else []
    cells = (cell for label in labels for cell in _named(layout, label, words))
    return sorted(cells, key=lambda cell: -cell.points)


def is_the_only(cells: Sequence[Cell], layout: Layout, need: Need) -> bool:
    """Whether the first has no equal, and no other word of the question points elsewhere."""
    (_, label, headings, points), *others = cells
    rest = need.subject - _among(need.subject, _words_of([label, *headings]))
    is_other = any(word.isdigit() for word in rest) or _among(rest, _words_of(_labels(layout)))
    return not (is_other or need.missing_from(layout) or any(e.points == points for e in others))


def _labels(layout: Layout) -> list[Run]:
    rows = (row for row in layout.rows if len(_figures(row)) > 1)
    return [run for row in rows for run in row[:-1] if not _is_figure(run)]


def _figures(runs: Iterable[Run]) -> list[Span]:
    found = ((run, each) for run in filter(_is_figure, runs) for each in _FIGURE.finditer(run.text))
    return [Span((Piece(run, *each.span()),)).with_signs() for run, each in found]


def _named(layout: Layout, label: Run, words: Collection[str]) -> list[Cell]:
    number, own = layout.row_of[label], _words_of([label])
    figures = _figures(run for run in layout.rows[number] if run.box.x0 > label.box.x0)
    named = _among(words, own) if len(figures) > 1 else set()
    if not named or (points := len(named) - len(own - _among(own, words))) < 1:
        return []
    rows = list(_heading_rows(layout.rows[:number], label, figures))[:_HEADING_ROWS][::-1]
    cells = []
    for span in figures:
        nearest = (min(each, key=lambda heading: _gap(heading, span.box)) for each in rows)
        headings = [each for each in nearest if _gap(each, span.box) < _REACH]
        more = _among(words, _words_of(headings)) - named
        cells.append(Cell(span, label, headings, points + len(more)))
    most = max(cell.points for cell in cells)
    best = [cell for cell in cells if cell.points == most]
    return best if len(best) < len(cells) else []


def _heading_rows(
    rows: Sequence[Sequence[Run]], label: Run, figures: Sequence[Span]
) -> Iterator[list[Run]]:
    """The nearest few in a row, from the bottom up."""
    has_begun = False
    for row in reversed(rows):
        beyond = (run for run in row if run.box.x0 > label.box.x1)
        over = [run for run in beyond if any(_gap(run, each.box) < _REACH for each in figures)]
        if over and not any(map(_is_figure, over)):
            has_begun = True
            yield over
        elif has_begun:
            return


def _gap(heading: Run, figure: Box) -> float:
    return -heading.box.intersection(figure).width / (figure.height or 1)


def _words_of(runs: Sequence[Run]) -> set[str]:
    """A date in figures counts as its year too."""
    words = {token.text for run in runs for token in run.tokens} - FUNCTION_WORDS
    return words.union(*map(_YEAR.findall, words))


def _among(words: Collection[str], others: Collection[str]) -> set[str]:
    """A figure that is a little different is another."""
    alike = (word for word in words if word.isalpha() and any(is_like(word, o) for o in others))
    return set(words).intersection(others).union(alike)


def _is_figure(run: Run) -> bool:
    """A year or a date is more often a heading."""
    is_time = _YEAR.fullmatch(run.text) or SHAPES["date"].search(run.text)
    return not is_time and not any(token.text.isalpha() for token in run.tokens)
