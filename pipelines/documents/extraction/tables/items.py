"""The table that fits an array best, read as its items."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ....events import Notice
from ..dossier import Dossier
from ..nodes import Leaf, Rows, parts_of
from ..results import Field, Found
from ..values import convert
from ..wanted import query_for
from .arithmetic import Reckoning, reckon
from .columns import Column
from .grids import Entry, Grid, Row, grids_of
from .joining import Table, tables_of
from .matching import PLAIN, Match, label_of, likeness, match, wordings_of


@dataclass(frozen=True)
class _Reading:
    table: Table
    reckoning: Reckoning
    matches: dict[Leaf, Match]
    score: float


async def rows_of(rows: Rows, dossier: Dossier) -> list[Found]:
    """Nothing, if no table or list fits."""
    items = await _from_table(rows, dossier)
    if rows.most is not None and len(items) > rows.most:
        message = (
            f"The document has {len(items):,} items for `{'.'.join(rows.path) or 'the array'}`, "
            f"and its `maxItems` keeps the first {rows.most:,}."
        )
        dossier.warnings[Notice("items_left_out", message)] = None
    return items[: rows.most]


async def _from_table(rows: Rows, dossier: Dossier) -> list[Found]:
    pages: dict[int, list[Grid]] = {}
    wanted = set(await dossier.likely(query_for(rows)))
    while True:
        for number in wanted:
            pages[number] = await asyncio.to_thread(grids_of, await dossier.read(number))
        tables = await asyncio.to_thread(tables_of, [g for n in sorted(pages) for g in pages[n]])
        readings = [reading for table in tables if (reading := await _read(table, rows, dossier))]
        if not readings:
            return []
        best = max(readings, key=lambda reading: reading.score)
        ends = best.table.parts[0][0].folio.number - 1, best.table.parts[-1][0].folio.number + 1
        wanted = {number for number in ends if number in dossier.numbers} - pages.keys()
        if not wanted:
            return await asyncio.to_thread(_items, best, rows, dossier)


async def _read(table: Table, rows: Rows, dossier: Dossier) -> _Reading | None:
    leaves = {
        leaf: wordings_of(leaf, len(rows.path)) for leaf in parts_of(rows.item) if isinstance(leaf, Leaf)
    }
    reckoning = await asyncio.to_thread(reckon, table, dossier.conventions)
    if not reckoning.items:
        return None
    matches = await match(leaves, table, reckoning, dossier.meanings, dossier.conventions)
    score = sum(each.score for each in matches.values())
    is_proven = bool(reckoning.summed or reckoning.derived)
    headed = sum(each.is_headed for each in matches.values())
    if len(matches) < min(2, len(leaves)) or not (headed or is_proven):
        return None
    score += 0.4 * math.log(len(reckoning.items)) + 0.3 * is_proven
    return _Reading(table, reckoning, matches, score)


def _items(reading: _Reading, rows: Rows, dossier: Dossier) -> list[Found]:
    leaves = [leaf for leaf in parts_of(rows.item) if isinstance(leaf, Leaf)]
    return [{leaf: _field(row, leaf, reading, dossier) for leaf in leaves} for row in reading.reckoning.items]


def _field(row: Row, leaf: Leaf, reading: _Reading, dossier: Dossier) -> Field:
    found = reading.matches.get(leaf)
    entry = found and row.entries.get(found.column)
    value = entry and convert(entry.text, leaf, dossier.conventions)
    if not (found and entry and value):
        return Field(None, "not_found", 0.8)
    return Field(value.value, "unverified", 0.8, entry.folio.evidence(entry.span))
