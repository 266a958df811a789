"""An array's items, from the table or the list that fits it best."""

import asyncio
from collections.abc import Sequence

from ....events import Notice
from ..dossier import Dossier
from ..folios import Folio
from ..nodes import Leaf, Rows
from ..results import Found
from ..wanted import query_for
from .grids import Grid, grids_of
from .joining import Table, tables_of
from .lines import Line, lines_of
from .lists import listed
from .readings import Reading, reading_of
from .wording import wordings_of

_LONG = 8  # rows
_FIRST = 0.6  # of a score


async def rows_of(rows: Rows, dossier: Dossier) -> list[Found]:
    """Nothing, if nothing fits."""
    items = await _items(rows, dossier)
    if rows.most is not None and len(items) > rows.most:
        message = (
            f"The document has {len(items):,} items for {_named(rows)}, whose `maxItems` keeps "
            f"the first {rows.most:,}."
        )
        dossier.warnings[Notice("items_left_out", message)] = None
    return items[: rows.most]


async def _items(rows: Rows, dossier: Dossier) -> list[Found]:
    pages = _Pages(dossier)
    for number in await dossier.likely(query_for(rows)):
        await pages.add(number)
    reading = await _best_table(rows, pages, dossier)
    if isinstance(leaf := rows.item, Leaf):
        wordings = [*wordings_of(rows), *wordings_of(leaf)]
        found = await listed(leaf, wordings, pages.lines, dossier)
        if found and not (reading and reading.matches[0].cosine >= found.cosine - 0.05):
            if len(pages.lines) < len(dossier.numbers):
                numbers = ", ".join(str(number) for number in sorted(pages.grids))
                message = f"The items of {_named(rows)} were looked for on pages {numbers} only."
                dossier.warnings[Notice("pages_left_out", message)] = None
            return [{leaf: field} for field in found.fields]
    return await asyncio.to_thread(reading.items, dossier.conventions) if reading else []


class _Pages:
    def __init__(self, dossier: Dossier) -> None:
        self._dossier = dossier
        self.lines: dict[Folio, list[Line]] = {}
        self.grids: dict[int, list[Grid]] = {}

    async def add(self, number: int) -> None:
        folio = await self._dossier.read(number)
        self.lines[folio] = await asyncio.to_thread(lines_of, folio.layout)
        self.grids[number] = await asyncio.to_thread(grids_of, folio, self.lines[folio])

    async def tables(self, *numbers: int) -> list[Table]:
        """Of those pages, or of all that have been read."""
        grids = [grid for number in sorted(numbers or self.grids) for grid in self.grids[number]]
        return await asyncio.to_thread(tables_of, grids)

    async def follow(self, table: Table) -> None:
        """Reads on in both directions, for as long as the table goes on."""
        for end, step in (0, -1), (-1, 1):
            edge = table.parts[end][0]
            while (number := edge.folio.number + step) in self._dossier.numbers:
                if number not in self.grids:
                    await self.add(number)
                pair = await self.tables(edge.folio.number, number)
                if (edge := _holding(pair, edge).parts[end][0]).folio.number != number:
                    break


def _holding(tables: Sequence[Table], grid: Grid) -> Table:
    return next(t for t in tables if any(own.block is grid.block for own, _ in t.parts))


async def _best_table(rows: Rows, pages: _Pages, dossier: Dossier) -> Reading | None:
    async def readings() -> dict[Table, Reading | None]:
        return {table: await reading_of(table, rows, dossier) for table in await pages.tables()}

    found, count = await readings(), len(pages.grids)
    if count < len(dossier.numbers):
        # A page from the middle of a table may have no header by which to know it.
        for table, reading in found.items():
            if not reading and len(table.parts[0][1]) >= _LONG:
                await pages.follow(table)
        found = found if count == len(pages.grids) else await readings()
    fitting = [reading for reading in found.values() if reading]
    # What follows a table is often about it, as its sums or a summary are.
    best = max(fitting, key=lambda each: each.score + _FIRST * (each is fitting[0]), default=None)
    count = len(pages.grids)
    if best and count < len(dossier.numbers):
        await pages.follow(best.table)
    if not best or count == len(pages.grids):
        return best
    whole = _holding(await pages.tables(), best.table.parts[0][0])
    return await reading_of(whole, rows, dossier) or best


def _named(rows: Rows) -> str:
    return f"`{'.'.join(rows.path)}`" if rows.path else "the array"
