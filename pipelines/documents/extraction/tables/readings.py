"""A table, read as an array's items."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scipy.optimize import linear_sum_assignment

from ..dossier import Dossier
from ..nodes import Leaf, Rows, parts_of
from ..results import Field, Found
from ..values import Conventions, convert
from .arithmetic import Reckoning, reckon
from .grids import Entry, Row
from .joining import Table
from .matching import Match, options_of
from .roles import profiles_of
from .wording import PLAIN, label_of, likeness, wordings_of

# The chance that a cell is right, by the number of its grounds.
_CHANCES = 0.8, 0.94, 0.98
_MISREAD, _MISCUT, _UNSURE = 0.9, 0.85, 0.6  # what is left of it for each of these doubts
# The chance that a value is absent.
_NO_COLUMN, _SPARE_COLUMN = 0.95, 0.5  # without and with a spare column that could hold it
_EMPTY, _UNREADABLE = 0.55, 0.1  # of a cell. An empty one is often one that was cut wrongly.


@dataclass(frozen=True)
class Reading:
    table: Table
    reckoning: Reckoning
    options: Sequence[Sequence[Match]]  # [leaves, columns]
    is_named: bool  # by its caption

    @cached_property
    def matches(self) -> list[Match]:
        """No two have one column. A leaf that no column fits is left out."""
        scores = [[each.score for each in own] for own in self.options]
        pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
        return [self.options[n][m] for n, m in pairs if scores[n][m]]

    @property
    def score(self) -> float:
        matched = sum(min(each.score, 1.4) for each in self.matches)
        length = math.log(len(self.reckoning.items))
        return matched + 0.4 * length + 0.3 * self.reckoning.is_proven + self.is_named

    @property
    def is_fitting(self) -> bool:
        """Words beside figures are on any page, so it takes more to make them these items."""
        matches, leaves = self.matches, len(self.options)
        if len(matches) < 2:
            return leaves == 1 and any(each.is_headed for each in matches)
        known = [each for each in matches if each.is_known]
        telling = sum(not each.meant["words"] for each in known)
        if 2 * len(matches) < leaves:
            return telling > 1
        is_hinted = len(matches) > 0.6 * leaves and all(
            each.is_known or each.is_typed or each.cosine > 0.4 for each in matches
        )
        if not telling:
            return self.is_named or (bool(known) and is_hinted and len(matches) == leaves)
        is_headed = any(each.cosine >= PLAIN for each in known)
        is_shown = len(known) + sum(each.is_typed for each in matches) > 1
        return self.is_named or is_headed or (is_shown and (self.reckoning.is_proven or is_hinted))

    def items(self, conventions: Conventions) -> list[Found]:
        blank = {own[0].leaf: Field(None, "not_found", self._absence(own)) for own in self.options}
        items: list[dict[Leaf | Rows, Field]] = [
            {**blank, **{each.leaf: self._field(row, each, conventions) for each in self.matches}}
            for row in self.reckoning.items
        ]
        return [item for item in items if any(field.evidence for field in item.values())]

    def _absence(self, options: Sequence[Match]) -> float:
        """Of a leaf that has no column."""
        taken = {each.profile.column for each in self.matches}
        has_spare = any(each.is_possible for each in options if each.profile.column not in taken)
        return _SPARE_COLUMN if has_spare else _NO_COLUMN

    def _field(self, row: Row, found: Match, conventions: Conventions) -> Field:
        if not (entry := row.entries.get(found.profile.column)):
            return Field(None, "not_found", _EMPTY)
        if not (value := convert(entry.text, found.leaf, conventions)):
            return Field(None, "not_found", _UNREADABLE)
        # Its heading is one ground, and so is whatever else says that it is this leaf of an item.
        if sums := self._sums(entry):
            others = sums if found.is_cast else found.leaf.type != "string"
        else:
            is_item = any(map(self._sums, row.entries.values()))
            others = (found.is_typed and row.is_full) or (found.is_cast and is_item)
        grounds = min(found.is_headed + others, 1 + self._is_sure)
        # Arithmetic vouches for digits. Nothing does for what else only OCR has read.
        is_read = entry.is_exact or sums > 0
        doubts = {_MISREAD: not is_read, _MISCUT: not entry.is_plain, _UNSURE: not value.is_sure}
        chance = _CHANCES[grounds] * math.prod(left for left, is_so in doubts.items() if is_so)
        status = "verified" if grounds == 2 and not any(doubts.values()) else "unverified"
        return Field(value.value, status, chance, entry.folio.evidence(entry.span))

    @cached_property
    def _is_sure(self) -> bool:
        """Whether more than a column of words shows that it is the table that was asked for."""
        telling = (each for each in self.matches if not each.meant["words"])
        return len(self.options) == 1 or any(m.is_headed or m.is_cast for m in telling)

    def _sums(self, entry: Entry) -> int:
        return (entry in self.reckoning.summed) + (entry in self.reckoning.derived)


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
    reading = Reading(table, reckoning, await options_of(wordings, profiles, dossier), is_named)
    return reading if reading.is_fitting else None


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
