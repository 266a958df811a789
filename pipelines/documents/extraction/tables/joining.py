"""Grids that go on with each other, over a page's end or past a long note, as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz

from .columns import Column
from .grids import Grid, Row, grid_of
from .lines import overlap

_SAME = 80  # of 100, for two readings of one text
_LONGEST = 50  # characters of a heading


@dataclass(eq=False)
class Table:
    columns: list[Column]
    loose: Column
    parts: list[tuple[Grid, Sequence[Row]]] = field(default_factory=list)  # rows in its columns

    @property
    def is_headed(self) -> bool:
        return bool(self.parts[0][0].block.header)

    def take(self, grid: Grid) -> bool:
        """Adds the grid, if it goes on with this table."""
        last = self.parts[-1][0]
        pages = grid.folio.number - last.folio.number
        if not (self.is_headed or len(self.parts[0][1]) > 1):
            return False
        shifts = [0, last.columns[-1].box.x1 - grid.columns[-1].box.x1][: 1 + pages]
        pairs, shift = max(((self._paired(grid, s), s) for s in shifts), key=lambda p: len(p[0]))
        if pages and len(grid.columns) > 2:  # a page may set its own widths
            used = [c for c in self.columns if any(c in row.entries for row in self.parts[-1][1])]
            kinds = [[c.is_figures for c in own] for own in (grid.columns, used)]
            if len(pairs) < len(used) and kinds[0] == kinds[1] and any(c.is_numbers for c in used):
                pairs, shift = dict(zip(grid.columns, used, strict=True)), None
        headed = [column for column in grid.columns if column.headings]
        repeats = sum(c in pairs and _are_same(c.heading, pairs[c].heading) for c in headed)
        if not 1 < repeats >= 0.7 * len(headed):
            # What looks like a header may be the line that tops every page.
            known = [line.text for line in (*last.block.before, *last.block.header)]
            is_new = not all(any(_are_same(h.text, k) for k in known) for h in grid.block.header)
            if is_new and len(headed) >= 0.7 * len(grid.columns):
                return False
            filled = {c for row in last.rows if row.is_full for c in row.entries} - {last.loose}
            if len(pairs) < max(0.75 * len(grid.columns), 0.75 * len(filled), 3 - pages):
                return False
            if any(c.is_numbers for c in filled) != any(c.is_numbers for c in pairs):
                return False
            if shift == 0 and len(pairs) == len(grid.columns) < len(
                filled
            ):  # a few rows show few channels
                grid = grid_of(grid.folio, grid.block, self.columns)
                pairs = {column: column for column in self.columns}
        self.columns += [column for column in grid.columns if column not in pairs]
        pairs[grid.loose] = self.loose
        self.parts.append((grid, [row.moved(pairs) for row in grid.rows]))
        return True

    def _paired(self, grid: Grid, shift: float) -> dict[Column, Column]:
        def likeness(new: Column, old: Column) -> float:
            if new.headings and _are_same(new.heading, old.heading):
                return 2 + fuzz.ratio(new.heading, old.heading)
            box, reach = new.box.moved(shift, 0), 1.5 * grid.rows[0].line.height
            is_flush = min(abs(box.x0 - old.box.x0), abs(box.x1 - old.box.x1)) < reach
            is_inside = overlap(box, old.box) > 0.8 * min(box.width, old.box.width)
            is_empty = not any(old in row.entries for row in self.parts[-1][1])
            is_alike = new.is_figures == old.is_figures or (is_empty and new.is_figures)
            share = overlap(box, old.box) / max(box.width, old.box.width, 1)
            return share if is_alike and (is_flush or is_inside) else 0

        pairs: dict[Column, Column] = {}
        scored = [(likeness(new, old), new, old) for new in grid.columns for old in self.columns]
        for score, new, old in sorted(scored, key=lambda each: -each[0]):
            if score > 0 and new not in pairs and old not in pairs.values():
                pairs[new] = old
        return pairs


def tables_of(grids: Iterable[Grid]) -> list[Table]:
    """The grids come in reading order."""
    tables: list[Table] = []
    for grid in grids:
        near = (
            table for table in tables if table.parts[-1][0].folio.number >= grid.folio.number - 1
        )
        widest_first = sorted(near, key=lambda table: -len(table.columns))
        if not any(table.take(grid) for table in widest_first):
            tables.append(Table(list(grid.columns), grid.loose, [(grid, grid.rows)]))
    return [
        table if table.parts[0][1][0].line.figures or table.is_headed else _topped(table)
        for table in tables
    ]


def _topped(table: Table) -> Table:
    """Among words alone, a header looks like any row. It is the first, and any that repeats it."""
    top = table.parts[0][1][0]
    named = {
        column: replace(column, headings=list(entry.cells))
        for column, entry in top.entries.items()
        if column is not table.loose and len(entry.text) < _LONGEST
    }
    parts = [
        (grid, [row.moved(named) for row in rows if not _are_same(row.line.text, top.line.text)])
        for grid, rows in table.parts
    ]
    return Table([named.get(column, column) for column in table.columns], table.loose, parts)


def _are_same(a: str, b: str) -> bool:
    return fuzz.ratio(a.casefold(), b.casefold()) >= _SAME
