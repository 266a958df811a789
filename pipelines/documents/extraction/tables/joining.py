"""Grids that go on with each other, over a page's end or past a long note, as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz

from .columns import Column
from .grids import Grid, Row
from .lines import overlap

_SAME = 80  # of 100, for two readings of one text
_MOST = 0.7  # of the columns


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
        last, rows = self.parts[-1]
        if not (self.is_headed or len(self.parts[0][1]) > 1):
            return False
        is_new_page = grid.folio is not last.folio
        used = [c for c in self.columns if any(c in row.entries for row in rows if row.is_full)]
        # A scan of the next page may lie further to one side.
        shift = (last.columns[-1].box.x1 - grid.columns[-1].box.x1) * is_new_page
        pairs = max(self._paired(grid, 0), self._paired(grid, shift), key=len)
        headed = [column for column in grid.columns if column.headings]
        repeats = sum(c in pairs and _are_same(c.heading, pairs[c].heading) for c in headed)
        is_repeated = 1 < repeats >= _MOST * len(headed)
        least = max(_MOST * len(grid.columns), _MOST * len(used), 3 - is_new_page)
        # What looks like a header of its own may be the line that tops every page.
        tops = [line.text for line in (*last.block.before, *last.block.header)]
        is_top = all(any(_are_same(own.text, top) for top in tops) for own in grid.block.header)
        is_bare = is_top or len(headed) < _MOST * len(grid.columns)
        if not (is_repeated or (is_bare and len(pairs) >= least)):
            return False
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
            share = overlap(box, old.box) / max(box.width, old.box.width, 1)
            return share if new.is_figures == old.is_figures and (is_flush or is_inside) else 0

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
    named = {c: replace(c, headings=[*top.entries[c].cells]) for c in table.columns if top.text(c)}
    parts: list[tuple[Grid, Sequence[Row]]] = [
        (grid, [row.moved(named) for row in rows if not _are_same(row.line.text, top.line.text)])
        for grid, rows in table.parts
    ]
    return Table([named.get(column, column) for column in table.columns], table.loose, parts)


def _are_same(a: str, b: str) -> bool:
    return fuzz.ratio(a.casefold(), b.casefold()) >= _SAME
