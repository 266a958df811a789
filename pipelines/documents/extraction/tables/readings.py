"""A table, read as an array's items."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
_CHANCES = 0.8, 0.94, 0.98
_MISREAD, _MISCUT, _UNSURE = 0.9, 0.85, 0.6  # what is left of it for each of these doubts
_EMPTY, _NO_COLUMN = 0.95, 0.8  # the chance that it is absent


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
            return Field(None, "not_found", _EMPTY if found else _NO_COLUMN)
        if not (value := convert(entry.text, leaf, conventions)):
            return Field(None, "not_found", 1 - _UNSURE)
        # Arithmetic vouches for digits. Nothing does for what else only OCR has read.
        is_read = entry.is_exact or self._sums(entry) > 0
        grounds = min(self._grounds(row, leaf, found), 1 + self._is_sure)
        doubts = {_MISREAD: not is_read, _MISCUT: not entry.is_plain, _UNSURE: not value.is_sure}
        chance = _CHANCES[grounds] * math.prod(left for left, is_so in doubts.items() if is_so)
        status = "verified" if grounds == 2 and not any(doubts.values()) else "unverified"
        return Field(value.value, status, chance, entry.folio.evidence(entry.span))

    @cached_property
    def _is_sure(self) -> bool:
        """Whether more than a column of words shows that it is the table that was asked for."""
        telling = (each for each in self.matches.values() if not each.is_general)
        return len(self.leaves) == 1 or any(m.is_headed or m.is_cast for m in telling)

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
    if not _is_theirs([*matches.values()], len(leaves), is_proven, is_named):
        return None
    score = sum(min(each.score, 1.4) for each in matches.values())
    score += 0.4 * math.log(len(reckoning.items)) + 0.3 * is_proven + is_named
    return Reading(table, reckoning, leaves, matches, score)


def _is_theirs(matches: Sequence[Match], leaves: int, is_proven: bool, is_named: bool) -> bool:
    """Words beside figures are on any page, so it takes more to make them these items."""
    if len(matches) < 2:
        return leaves == 1 and any(each.is_headed for each in matches)
    known = [each for each in matches if each.is_known]
    telling = sum(not each.is_general for each in known)
    if 2 * len(matches) < leaves:
        return telling > 1
    is_hinted = len(matches) > 0.6 * leaves and all(
        each.is_known or each.is_typed or each.cosine > 0.4 for each in matches
    )
    is_headed = any(each.cosine >= PLAIN for each in known)
    is_shown = len(known) + sum(each.is_typed for each in matches) > 1
    if telling:
        return is_named or is_headed or (is_shown and (is_proven or is_hinted))
    return is_named or (bool(known) and is_hinted and len(matches) == leaves)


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
