"""The part that a column plays, as far as its cells show it without a heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low

import numpy as np

from .arithmetic import Reckoning, Role
from .columns import Column
from .joining import Table
from .lines import decimals_in, is_figure, letters_in

# What a schema or a heading would call each. They are compared by meaning, never by spelling.
NAMES: dict[Role, tuple[str, ...]] = {
    "words": ("Description", "Name", "Item", "Item name"),
    "notes": ("Notes", "Details"),
    "code": ("Code", "Item code", "Item number", "Identifier", "Reference"),
    "unit": ("Unit",),
    "place": ("Position", "Line number", "Index"),
    "share": ("Percent", "Percentage rate", "Rate"),
    "count": ("Quantity", "Count"),
    "rate": ("Unit price", "Price", "Rate"),
    "total": ("Amount", "Total", "Line total", "Total price"),
    "balance": ("Balance",),
}
# Figures that look and add up as amounts do.
MEASURES = "Weight", "Length", "Distance", "Volume", "Hours", "Duration", "Result", "Measurement"
NUMERIC: tuple[Role, ...] = ("place", "share", "count", "rate", "total", "balance")

_LOOKS = 0.55  # how sure a role is by looks alone. One that arithmetic shows gets 1.
_CODE = re.compile(r"(?=\S*\d)(?!\d+([./-])\d+\1\d+$)\w[\w./-]{3,}")  # but no date
_UNIT = re.compile(r"[^\s\d]\S{0,6}")


@dataclass(frozen=True)
class Profile:
    column: Column
    texts: list[str]  # of the items' cells
    is_summed: bool
    roles: dict[Role, float] = field(default_factory=dict)

    def plays(self, *roles: Role) -> float:
        return max(self.roles.get(role, 0) for role in roles)

    @cached_property
    def is_figures(self) -> bool:
        return 2 * sum(map(is_figure, self.texts)) > len(self.texts)

    @cached_property
    def decimals(self) -> int:
        return median_low(map(decimals_in, self.texts)) if self.texts else 0

    @property
    def letters(self) -> int:
        return sum(letters_in(text) for text in set(self.texts) if not is_figure(text))


def profiles_of(table: Table, reckoning: Reckoning) -> list[Profile]:
    profiles = []
    for column in (*table.columns, table.loose):
        entries = [row.entries[column] for row in reckoning.items if column in row.entries]
        is_summed = not reckoning.summed.isdisjoint(entries)
        profiles.append(Profile(column, [entry.text for entry in entries], is_summed))

    *columns, loose = profiles
    wordiest, count = max(columns, key=lambda each: each.letters), len(reckoning.items)
    if wordiest.letters > 3 * count:
        loose.roles["notes"] = 0.8 * bool(loose.texts)
    elif loose.letters > wordiest.letters:
        wordiest = loose
    if wordiest.letters > 2 * count:
        wordiest.roles["words"] = float(np.interp(wordiest.letters / count, (2, 6), (0, 0.9)))

    for at, each in enumerate(columns):
        if role := reckoning.roles.get(each.column):
            # Which factor is which, only their looks say.
            each.roles.update({"count": 0.25, "rate": 0.25} if role in ("count", "rate") else {})
            each.roles[role] = 1
        elif each.texts and not each.roles:
            each.roles.update(_by_looks(each, columns[at - 1] if at else None))
    if "total" not in reckoning.roles.values():
        _guess([each for each in columns if each.is_figures and not each.roles])
    return profiles


def _by_looks(profile: Profile, before: Profile | None) -> dict[Role, float]:
    texts = profile.texts
    if all("%" in text for text in texts):
        return {"share": 1}
    if _is_numbering(texts):
        return {"place": 1 if texts[2:] else _LOOKS}
    if all(map(_CODE.fullmatch, texts)) and not any(map(decimals_in, texts)):
        return {"code": _LOOKS}
    is_repeated = len(set(texts)) < len(texts)
    is_short = all(map(_UNIT.fullmatch, texts)) and not profile.is_figures
    if is_short and (is_repeated or (before and before.is_figures)):
        return {"unit": _LOOKS}
    return {}


def _is_numbering(texts: Sequence[str]) -> bool:
    numbers = [text.rstrip(".)").lstrip("0") for text in texts]
    return any(numbers == [str(step * (n + 1)) for n in range(len(texts))] for step in (1, 10))


def _guess(free: Sequence[Profile]) -> None:
    """With no product to go by: the last amounts are the total, and small numbers are counts."""
    amounts = [each for each in free if each.decimals]
    summed = [each for each in free if each.is_summed]
    for each in (amounts or summed)[-1:]:
        each.roles["total"] = 0.9 if each.is_summed else _LOOKS
        each.roles["rate"] = _LOOKS * (len(amounts) < 2)  # a lone amount may be called a price
    for each in [p for p in free if all(len(t) < 4 and t.isdigit() for t in p.texts)][-1:]:
        each.roles["count"] = _LOOKS
