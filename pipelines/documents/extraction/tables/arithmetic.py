"""What a table's figures say of each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ..nodes import Leaf
from ..values import Conventions, convert
from .columns import Column
from .grids import Entry, Row
from .joining import Table
from .lines import decimals_in, is_figure
from .sums import EXACT, ROUNDED, Sifter

Role = Literal[
    "words", "notes", "code", "unit", "place", "share", "count", "rate", "total", "balance"
]

_NUMBER = Leaf(type="number")
_SAMPLE = 50  # rows that show which columns multiply
_WIDEST = 16  # and columns, of which every three are tried


@dataclass(frozen=True)
class Reckoning:
    items: Sequence[Row]
    roles: dict[Column, Role]  # those that arithmetic shows
    summed: set[Entry]  # their sum is printed
    derived: set[Entry]  # they give, or come from, other cells

    @property
    def is_proven(self) -> bool:
        return bool(self.summed or self.derived)


class _Rule(NamedTuple):
    places: Sequence[int]  # among the columns of figures
    roles: Sequence[Role]  # of the first of those
    holds: np.ndarray  # for each item


def reckon(table: Table, conventions: Conventions) -> Reckoning:
    @cache
    def number(text: str) -> float:
        value = convert(text, _NUMBER, conventions) if is_figure(text) else None
        return float(value.value) if value and isinstance(value.value, int | float) else np.nan

    sifter = Sifter(table, number)
    items, columns, summed = sifter.items(), sifter.columns, sifter.summed
    grid = np.array([sifter.values[row] for row in items]).reshape(len(items), len(columns))
    below = [word for line in table.parts[-1][0].block.after for word in line.amounts]
    for column, total in zip(columns, np.nansum(grid, 0), strict=True):
        entries = [row.entries[column] for row in items if abs(number(row.text(column))) > 0]
        is_telling = len(entries) > 1 and any(decimals_in(entry.text) for entry in entries)
        if is_telling and any(abs(number(word.piece.text) - total) < EXACT for word in below):
            summed.update(entries)

    roles, derived = dict[Column, Role](), set[Entry]()
    decimals = [any(decimals_in(row.text(column)) for row in items) for column in columns]
    for rule in (*_product(grid, decimals), *_balances(grid)):
        own = [columns[at] for at in rule.places]
        roles = dict(zip(own, rule.roles, strict=False)) | roles
        derived.update(items[n].entries[c] for n in np.flatnonzero(rule.holds) for c in own)
    return Reckoning(items, roles, summed, derived)


def _product(grid: np.ndarray, has_decimals: Sequence[bool]) -> Iterator[_Rule]:
    """The column that two before it give best. `grid` is [items, columns], with NaN for none."""
    ranked = []
    for a, b, c in combinations(range(grid.shape[1])[-_WIDEST:], 3):
        some = grid[:_SAMPLE]
        is_plain, holds = _multiplied(some, a, b, c)
        if 2 * holds.sum() >= max(np.isfinite(some[:, c]).sum(), 1):
            is_telling = (some[holds][:, [a, b]] != 1).all(1).any()
            ranked.append((holds.sum() + is_plain.sum(), is_telling, c, a + b, a, b))
    if ranked:
        _, _, c, _, a, b = max(ranked)
        places = (b, a, c) if has_decimals[a] > has_decimals[b] else (a, b, c)
        yield _Rule(places, ("count", "rate", "total"), _multiplied(grid, a, b, c)[1])


def _multiplied(grid: np.ndarray, a: int, b: int, c: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which a times b is c, without and with another column's per cent on or off."""
    shares = abs(np.nan_to_num(grid)) / 100
    factors = np.hstack([np.ones((len(grid), 1)), 1 - shares, 1 + shares])
    products = (grid[:, a] * grid[:, b])[:, None] * factors
    fits = (abs(abs(products) - abs(grid[:, [c]])) < ROUNDED) & (products != 0)
    return fits[:, 0], fits[:, 0] | fits[:, fits.sum(0).argmax()]


def _balances(grid: np.ndarray) -> Iterator[_Rule]:
    """A column that moves from row to row by what others say."""
    for at in range(grid.shape[1] * (len(grid) > 2)):
        steps = abs(np.diff(grid[:, [at]], axis=0, prepend=np.nan))
        fits = (abs(steps - abs(grid)) < EXACT) & (grid != 0) & (steps != 1)
        fits[:, at] = False
        if fits.any(1).sum() >= 0.6 * len(grid):
            for other in np.flatnonzero(fits.any(0)):
                yield _Rule((at, int(other)), ("balance",), fits[:, other])
