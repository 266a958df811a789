"""Which of a table's rows are items, and which are sums, or come after them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .columns import Column
from .grids import Entry, Row
from .joining import Table
from .lines import misalignment

EXACT, ROUNDED = 0.0051, 0.0151  # the most by which two equal amounts differ
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?) ?%")
_AHEAD = 30  # rows in which a later sum is looked for
_SMALL = 30  # counts below it often add up by chance


@dataclass(frozen=True)
class _Terms:
    """Rows, with their sums kept so that a long table isn't added up anew for each row."""

    rows: tuple[Row, ...]
    totals: np.ndarray  # for each column of figures
    least: float = np.inf  # the fewest cells in a row

    def __add__(self, other: Self) -> "_Terms":
        least = min(self.least, other.least)
        return _Terms(self.rows + other.rows, self.totals + other.totals, least)


class Sifter:
    def __init__(self, table: Table, number: Callable[[str], float]) -> None:
        self._table, self._number = table, number
        self.columns = [column for column in table.columns if column.is_figures]
        self.values = {  # NaN for no number
            row: np.array([number(row.text(column)) for column in self.columns])
            for _, rows in table.parts
            for row in rows
        }
        self.summed: set[Entry] = set()
        self._none = _Terms((), np.zeros(len(self.columns)))

    def items(self) -> list[Row]:
        """A row that lacks cells is an item only among others, or if their sum counts it."""
        # Up to the last sum; and since then the items, the undecided, and all.
        done = group = held = every = self._none
        is_closed = False
        for grid, rows in self._table.parts:
            held, is_among = self._none, False
            for at, row in enumerate(rows):
                own, items = self._terms(row), done + group
                choices = [self._none] if is_closed else [group, group + held, every]
                counted = self._counted(row, done, choices, rows[at + 1 : at + _AHEAD])
                if items.rows and (counted or self._is_share(row, items, len(grid.columns))):
                    done, group = counted or items, self._none
                    held = every = self._none
                    is_closed, is_among = at > 0, False  # a sum that opens a page is carried over
                elif not row.is_full or (is_closed and not self._is_like(row, items)):
                    held, every = held + own, every + (self._none if is_closed else own)
                else:
                    group += held + own if is_among else own
                    held, every = self._none, every + own
                    is_closed, is_among = False, True
        rows = (done + group).rows
        models = [row for row in rows if row.is_full][:_AHEAD]
        # A discount among the sums may be counted too, but its words stand elsewhere.
        return [row for row in rows if row.is_full or any(_is_named(row, m) for m in models)]

    def _terms(self, row: Row) -> _Terms:
        return _Terms((row,), np.nan_to_num(self.values[row]), row.size)

    def _counted(
        self, row: Row, done: _Terms, choices: Sequence[_Terms], later: Sequence[Row]
    ) -> _Terms | None:
        """If the row is the sum of a choice of rows, with or without those done: all of these."""
        ways = [(done + group, terms) for group in choices for terms in (done + group, group)]
        items, terms = max(ways, key=lambda way: len(self._sums(row, way[1])))
        columns = self._sums(row, terms)
        if not columns or (row.is_full and self._is_chance(row, items, later)):
            return None
        if len(terms.rows) > 1 or not row.is_full:
            entries = (t.entries[c] for t in terms.rows for c in columns if c in t.entries)
            self.summed.update(entry for entry in entries if abs(self._number(entry.text)) > 0)
        return items

    def _sums(self, row: Row, terms: _Terms) -> list[Column]:
        """The columns in which it is their sum, if that makes it one."""
        own, totals = self.values[row], terms.totals
        is_equal = (abs(own - totals) < EXACT) & (own != 0)
        if row.is_full and row.size >= terms.least:
            is_sum = is_equal.sum() == (np.isfinite(own) & (own != 0)).sum()
        else:  # it need not stand right under its terms
            amounts = np.array([self._number(word.piece.text) for word in row.line.amounts])
            is_printed = (abs(totals[:, None] - amounts) < EXACT).any(1) & (totals != 0)
            is_sum = is_printed.any() or is_equal[np.isfinite(own)][-1:].all()
            is_equal |= is_printed
        return [c for c, equal in zip(self.columns, is_equal, strict=True) if equal and is_sum]

    def _is_chance(self, row: Row, items: _Terms, later: Sequence[Row]) -> bool:
        """An item may be worth what those before it are. A later sum tells, or else its looks."""
        count, first, terms = len(items.rows), items.rows[0], items + self._terms(row)
        for at, each in enumerate(later):
            if (at or count == 1) and self._sums(each, terms):
                return True
            terms += self._terms(each)
        if row.size < first.size or not _is_named(row, first):
            return False
        if count > 2:
            return bool(later) and not row.line.amounts and max(abs(items.totals)) < _SMALL
        is_ending = sum(each.is_full for each in later) < 5 and bool(row.line.amounts)
        return (count == 1 and row.size > 2) or not is_ending

    def _is_share(self, row: Row, items: _Terms, width: int) -> bool:
        """Whether it is the per cent that it names of the items' sum, on top of it or within."""
        if row.is_full and width > 2:
            return False
        rates = [float(rate.replace(",", ".")) for rate in _PERCENT.findall(row.line.text)]
        shares = (items.totals * rate / base for rate in rates for base in (100, 100 + rate))
        own = abs(self.values[row])
        return any(((abs(own - share) < ROUNDED) & (share != 0)).any() for share in shares)

    def _is_like(self, row: Row, items: _Terms) -> bool:
        """After a sum, it takes all the figures of an item to start a new group."""
        numbers = np.isfinite(self.values[row])
        model = max(items.rows[-20:], key=lambda item: item.is_full)
        is_rich = row.size > 2 and (numbers >= np.isfinite(self.values[model])).all()
        return bool(is_rich and (numbers.sum() > 2 or _is_named(row, model)))


def _is_named(row: Row, item: Row) -> bool:
    """Whether its words stand where the item's do."""
    pairs = (
        (row.entries[c].cells[0], item.entries[c].cells[0])
        for c in row.entries
        if c in item.entries
    )
    return any(a.is_wordy and misalignment(a.box, b.box) < row.line.height / 2 for a, b in pairs)
