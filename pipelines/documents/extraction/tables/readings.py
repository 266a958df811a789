"""A table, read as an array's items."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..dossier import Dossier
from ..nodes import Leaf, Rows, parts_of
from ..results import Field, Found
from ..values import Conventions, convert
from .arithmetic import Reckoning, reckon
from .grids import Entry, Row
from .joining import Table
from .matching import PLAIN, Match, label_of, likeness, match, wordings_of
from .roles import profiles_of

# The chance that a cell is right, by the number of its grounds.
_CHANCES = 0.7, 0.92, 0.99
_MISREAD, _MISCUT, _UNSURE = 0.9, 0.85, 0.6  # what is left of it for each of these doubts
_ABSENT = 0.9


@dataclass(frozen=True)
class Reading:
    table: Table
    reckoning: Reckoning
    leaves: Sequence[Leaf]
    matches: dict[Leaf, Match]
    score: float

    def items(self, conventions: Conventions) -> list[Found]:
        items: list[dict[Leaf | Rows, Field]] = [
            {leaf: self._field(row, leaf, conventions) for leaf in self.leaves}
            for row in self.reckoning.items
        ]
        return [item for item in items if any(field.evidence for field in item.values())]

    def _field(self, row: Row, leaf: Leaf, conventions: Conventions) -> Field:
        found = self.matches.get(leaf)
        if not (found and (entry := row.entries.get(found.column))):
            return Field(None, "not_found", _ABSENT)
        if not (value := convert(entry.text, leaf, conventions)):
            return Field(None, "not_found", 1 - _UNSURE)
        # Arithmetic vouches for digits. Nothing does for what else only OCR has read.
        is_read = entry.is_exact or self._sums(entry) > 0
        grounds = min(self._grounds(row, leaf, found), 2)
        doubts = {_MISREAD: not is_read, _MISCUT: not entry.is_plain, _UNSURE: not value.is_sure}
        chance = _CHANCES[grounds] * math.prod(left for left, is_so in doubts.items() if is_so)
        status = "verified" if grounds == 2 and not any(doubts.values()) else "unverified"
        return Field(value.value, status, chance, entry.folio.evidence(entry.span))

    def _sums(self, entry: Entry) -> int:
        return (entry in self.reckoning.summed) + (entry in self.reckoning.derived)

    def _grounds(self, row: Row, leaf: Leaf, found: Match) -> int:
        """Its heading is one, and so is whatever else says that it is this leaf of an item."""
        is_item = any(map(self._sums, row.entries.values()))
        if sums := self._sums(row.entries[found.column]):
            is_number = leaf.type != "string"
            return found.is_headed + (sums if found.is_cast else is_number)
        is_shown = found.is_typed or (found.is_cast and is_item)
        return found.is_headed + (is_shown and (row.is_full or is_item))


async def reading_of(table: Table, rows: Rows, dossier: Dossier) -> Reading | None:
    """None if it isn't such a table."""
    leaves = [part for part in parts_of(rows.item) if isinstance(part, Leaf)]
    outer = wordings_of(rows) if rows.item in leaves else []
    wordings = {leaf: [*outer, *wordings_of(leaf, len(rows.path))] for leaf in leaves}
    table, is_named = await _named_part(table, rows, dossier)
    reckoning = await asyncio.to_thread(reckon, table, dossier.conventions)
    if not (reckoning.items and leaves):
        return None
    profiles = await asyncio.to_thread(profiles_of, table, reckoning)
    matches = await match(wordings, profiles, dossier.meanings, dossier.conventions)
    is_proven = bool(reckoning.summed or reckoning.derived)
    if not _is_theirs(table, [*matches.values()], len(leaves), is_proven or is_named):
        return None
    score = sum(min(each.score, 1.4) for each in matches.values())
    score += 0.4 * math.log(len(reckoning.items)) + 0.3 * is_proven + is_named
    return Reading(table, reckoning, leaves, matches, score)


def _is_theirs(table: Table, matches: Sequence[Match], leaves: int, is_proven: bool) -> bool:
    """Words beside figures are on any page, so it takes headings or sums to make them items."""
    plain = sum(each.cosine >= PLAIN for each in matches)
    if len(matches) < 2:
        return any(each.is_headed for each in matches) and leaves == 1
    if 2 * len(matches) < leaves:
        return plain >= 2
    is_headed = all(column.headings for column in table.columns[:2])
    is_whole = len(matches) > 0.7 * leaves and all(each.cosine > 0.3 for each in matches)
    return (
        plain > 0
        or is_proven
        or (is_headed and is_whole and any(each.is_cast or each.cosine > 0.5 for each in matches))
    )


async def _named_part(table: Table, rows: Rows, dossier: Dossier) -> tuple[Table, bool]:
    """Tables under one header may be told apart by their captions alone."""
    captions = [grid.caption for grid, _ in table.parts]
    labels = [[label_of(caption)] if caption else [] for caption in captions]
    cosines = (await likeness(dossier.meanings, [wordings_of(rows)], labels))[0]
    if cosines.max() < PLAIN:
        return table, False
    kept, is_kept, page = [], False, 0
    for (grid, own), caption, cosine in zip(table.parts, captions, cosines, strict=True):
        is_named = cosine >= max(PLAIN, cosines.max() - 0.1)
        if is_named or (caption and grid.folio.number == page):
            is_kept = is_named
        kept += [(grid, own)] * bool(is_kept)
        page = grid.folio.number
    return replace(table, parts=kept), True
