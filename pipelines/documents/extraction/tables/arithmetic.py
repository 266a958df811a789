"""What a table's figures say: which rows are sums, and which columns come from others."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal

import numpy as np

from ..nodes import Leaf
from ..values import Conventions, convert
from .columns import Column
from .grids import Entry, Row
from .joining import Table
from .lines import decimals_in, is_figure

Role = Literal[
    "words", "notes", "code", "unit", "place", "share", "count", "rate", "total", "balance"
]

_NUMBER = Leaf(type="number")
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?) ?%")
_EXACT, _ROUNDED = 0.0051, 0.0151


@dataclass(frozen=True)
class Reckoning:
    items: Sequence[Row]
    roles: dict[Column, Role]  # those that arithmetic shows
    summed: set[Entry]  # their sum is printed
    derived: set[Entry]  # they give, or come from, others of their row


def reckon(table: Table, conventions: Conventions) -> Reckoning:
    return _Reckoner(table, conventions).reckoning()


class _Reckoner:
    def __init__(self, table: Table, conventions: Conventions) -> None:
        @cache
        def number(text: str) -> float:
            value = convert(text, _NUMBER, conventions) if is_figure(text) else None
            return float(value.value) if value and isinstance(value.value, int | float) else np.nan

        self.table, self.number, self.summed = table, number, set[Entry]()
        rows = [row for _, rows in table.parts for row in rows]
        self.columns = [column for column in table.columns if column.is_figures]
        self.values = {row: np.array([self._at(row, c) for c in self.columns]) for row in rows}

    def _at(self, row: Row, column: Column) -> float:
        return self.number(row.entries[column].text) if column in row.entries else np.nan

    def _grid(self, rows: Sequence[Row]) -> np.ndarray:
        """As [rows, columns of figures], with NaN for no number."""
        return np.array([self.values[row] for row in rows]).reshape(len(rows), len(self.columns))

    def reckoning(self) -> Reckoning:
        items = self._items()
        grid, roles, derived = self._grid(items), dict[Column, Role](), set[Entry]()
        below = self.table.parts[-1][0].block.after
        printed = [self.number(word.piece.text) for line in below for word in line.amounts]
        for column, total in zip(self.columns, np.nansum(grid, 0), strict=True):
            entries = [row.entries[column] for row in items if column in row.entries]
            is_telling = len(entries) > 1 and any(decimals_in(entry.text) for entry in entries)
            if is_telling and total and any(abs(each - total) < _EXACT for each in printed):
                self.summed.update(entries)
        for places, holds, names in (*self._products(grid, items), *_balances(grid)):
            columns = [self.columns[at] for at in places]
            roles = dict(zip(columns, names, strict=False)) | roles
            derived |= {items[n].entries[c] for n in np.flatnonzero(holds) for c in columns}
        return Reckoning(items, roles, self.summed, derived)

    def _items(self) -> list[Row]:
        """A row that lacks cells is an item only among others, or if their sum counts it."""
        items: list[Row] = []
        held: list[Row] = []
        since, is_closed = 0, False
        for grid, rows in self.table.parts:
            is_wide = len(grid.columns) > 2
            is_closed, held = is_closed and not grid.block.header, held if items else []
            page_start = len(items)
            for at, row in enumerate(rows):
                if counted := self._counted(
                    row, items, [] if is_closed else held, since, rows[at + 1 :]
                ):
                    is_carried = at == 0 and len(items) == page_start
                    items, held, since, is_closed = counted, [], len(counted), not is_carried
                elif self._is_share(row, items) and not (is_wide and row.is_full):
                    held, is_closed = [], True
                elif not row.is_full or (is_closed and not self._is_like(row, items)):
                    held.append(row)
                else:
                    is_among = len(items) > page_start and not is_closed
                    items += [each for each in held if is_among and self._is_named(each, row)]
                    items, held, is_closed = [*items, row], [], False
        return items

    def _counted(
        self, row: Row, items: list[Row], held: list[Row], since: int, later: Sequence[Row]
    ) -> list[Row] | None:
        """If the row is a sum, the items so far."""
        if not items:
            return None
        full = [each for each in items if each.is_full or each in items[:since]]
        early = [
            each
            for each in self.table.parts[0][1][:9]
            if not each.is_full and each.line.top < items[0].line.top
        ]
        for rows in ([*items, *held], items, full, [*early, *items, *held]):
            for terms in (rows, rows[since:]):
                if columns := self._sums(row, terms):
                    if row.is_full and self._is_chance(row, rows, later):
                        return None
                    if len(terms) > 1 or not row.is_full:
                        self.summed |= {
                            t.entries[c]
                            for t in terms
                            for c in columns
                            if c in t.entries and self._at(t, c)
                        }
                    return rows
        return None

    def _sums(self, row: Row, terms: Sequence[Row]) -> list[Column]:
        """The columns in which it is their sum, if that makes it one."""
        own, totals = self.values[row], np.nansum(self._grid(terms), 0)
        if not terms:
            return []
        is_equal = (abs(own - totals) < _EXACT) & (own != 0)
        if not row.is_full or _size(row) < min(_size(term) for term in terms):
            # A sum need not stand right under its terms.
            amounts = [self.number(word.piece.text) for word in row.line.amounts]
            is_printed = (abs(totals[:, None] - np.array(amounts)) < _EXACT).any(1) & (totals != 0)
            is_sum = is_printed.any() or is_equal[np.isfinite(own)][-1:].all()
            is_equal |= is_printed
        else:
            is_sum = is_equal.sum() == (np.isfinite(own) & (own != 0)).sum()
        return [c for c, equal in zip(self.columns, is_equal, strict=True) if equal and is_sum]

    def _is_chance(self, row: Row, items: list[Row], later: Sequence[Row]) -> bool:
        """An item may cost what those before it do. A later sum tells, or else its looks."""
        ends = range(len(items) > 1, min(len(later), 30))
        if any(self._sums(later[end], [*items, row, *later[:end]]) for end in ends):
            return True
        if _size(row) < _size(items[0]) or not self._is_named(row, items[0]):
            return False
        if len(items) > 2:  # small counts often add up
            return bool(np.nanmax(abs(self.values[row])) < 30 and later and not row.line.amounts)
        is_restated = any(self._sums(each, items) for each in later[:8])
        is_ending = sum(each.is_full for each in later) < 5 and bool(row.line.amounts)
        return (len(items) == 1 and _size(row) > 2) or not (is_restated or is_ending)

    def _is_share(self, row: Row, items: Sequence[Row]) -> bool:
        """Whether it is the per cent that it names of the items' sum, on top of it or within."""
        rates = [float(rate.replace(",", ".")) for rate in _PERCENT.findall(row.line.text)]
        totals = np.nansum(self._grid(items), 0) if rates else 0
        shares = (totals * rate / base for rate in rates if rate for base in (100, 100 + rate))
        return any((abs(abs(self.values[row]) - share) < _ROUNDED).any() for share in shares)

    def _is_like(self, row: Row, items: Sequence[Row]) -> bool:
        """After a sum, it takes more than words and a figure to start a new group."""
        numbers = np.isfinite(self.values[row])
        return _size(row) > 2 and any(
            (numbers >= np.isfinite(self.values[item])).all()
            and (numbers.sum() > 2 or self._is_named(row, item))
            for item in items[-20:]
            if item.is_full
        )

    def _is_named(self, row: Row, item: Row) -> bool:
        """Whether its words stand where the item's do."""
        pairs = ((entry.cells[0], item.entries.get(c)) for c, entry in row.entries.items())
        return any(
            other is not None and abs(own.box.x0 - other.cells[0].box.x0) < row.line.height / 2
            for own, other in pairs
            if own.is_wordy
        )

    def _products(
        self, grid: np.ndarray, items: Sequence[Row]
    ) -> Iterator[tuple[Sequence[int], np.ndarray, Sequence[Role]]]:
        """The column that two before it give, perhaps with a per cent more or less."""
        shares = np.nan_to_num(grid) / 100
        factors = np.hstack([np.ones((len(grid), 1)), 1 - abs(shares), 1 + shares])
        best, most = None, (0.0, False, 0, 0)
        for a, b, c in combinations(range(grid.shape[1]), 3):
            products = (grid[:, a] * grid[:, b])[:, None] * factors
            fits = abs(abs(products) - abs(grid[:, [c]])) < _ROUNDED
            fits &= (products != 0) & fits[:, :1].any() | (products != 0) & (len(grid) > 1)
            holds = fits[:, 0] | fits[:, fits.sum(0).argmax()]
            rank = (
                holds.sum() + fits[:, 0].sum(),
                bool((grid[holds][:, [a, b]] != 1).all(1).any()),
                c,
                a + b,
            )
            if rank > most and 2 * holds.sum() >= max(np.isfinite(grid[:, c]).sum(), 1):
                best, most = ((a, b, c), holds), rank
        if best:
            (a, b, c), holds = best
            row = items[int(holds.argmax())]
            first, second = (decimals_in(row.entries[self.columns[at]].text) for at in (a, b))
            yield (
                ((b, a, c) if first > second == 0 else (a, b, c)),
                holds,
                ("count", "rate", "total"),
            )


def _size(row: Row) -> int:
    return sum(column.box.width > 0 for column in row.entries)


def _balances(grid: np.ndarray) -> Iterator[tuple[Sequence[int], np.ndarray, Sequence[Role]]]:
    """A column that moves from row to row by what another says."""
    if len(grid) < 3:
        return
    steps = abs(np.diff(grid, axis=0, prepend=np.nan))
    for at in range(grid.shape[1]):
        fits = (abs(steps[:, [at]] - abs(grid)) < _EXACT) & (grid != 0) & (steps[:, [at]] != 1)
        fits[:, at] = False
        if fits.any(1).sum() >= max(0.6 * len(grid), 2):
            for other in np.flatnonzero(fits.any(0)):
                yield (at, int(other)), fits[:, other], ("balance",)
