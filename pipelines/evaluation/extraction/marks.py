"""One file's extracted data, marked against its truth.

    marks = marked(truth, extraction.data, extraction.fields)

A key that the truth lacks is not marked. Where it has null or "", nothing must be found.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from itertools import product
from typing import Any, Self

import numpy as np

from ...documents.extraction.nodes import Scalar, step_to
from ...documents.extraction.results import Field
from ...types import Status
from .. import scores

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NOTHING = object()  # in place of the data of a file that failed, or of an item that was missed


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One leaf. The cells of a surplus item are marked against a truth of None."""

    field: str  # a JSON Pointer, with * for any item: /items/*/amount
    pointer: str | None  # into the extracted data, if that has such a place
    truth: Scalar
    value: Scalar
    status: Status | None  # None if the file failed or the item was missed
    confidence: float | None
    page: int | None
    is_right: bool
    is_loosely_right: bool  # it is right, or one of two strings holds the other
    array: str | None = None  # the innermost one that it lies in


@dataclass(frozen=True, kw_only=True)
class Item:
    """A true item and the extracted one that is matched with it, or either alone."""

    array: str
    is_true: bool
    is_extracted: bool
    is_right: bool = False
    is_loosely_right: bool = False


@dataclass(frozen=True)
class Marks:
    leaves: tuple[Mark, ...] = ()
    items: tuple[Item, ...] = ()
    arrays: tuple[str, ...] = ()  # all that are labelled, be it as empty

    @classmethod
    def joined(cls, parts: Iterable["Marks"]) -> Self:
        parts = list(parts)
        return cls(
            tuple(leaf for part in parts for leaf in part.leaves),
            tuple(item for part in parts for item in part.items),
            tuple(dict.fromkeys(array for part in parts for array in part.arrays)),
        )

    @property
    def is_right(self) -> bool:
        return all(each.is_right for each in (*self.leaves, *self.items))

    @property
    def is_loosely_right(self) -> bool:
        return all(each.is_loosely_right for each in (*self.leaves, *self.items))


def marked(truth: Any, data: Any, fields: Mapping[str, Field]) -> Marks:
    return _marks(truth, data, _Place(fields))


def failed(truth: Any) -> Marks:
    """Of a file that gave no data: all is wrong, even what is absent."""
    return _marks(truth, _NOTHING, _Place({}))


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


@dataclass(frozen=True)
class _Place:
    fields: Mapping[str, Field]
    field: str = ""
    pointer: str = ""
    array: str | None = None

    def member(self, name: str) -> "_Place":
        step = step_to(name)
        return _Place(self.fields, self.field + step, self.pointer + step, self.array)

    def item(self, index: int = 0) -> "_Place":
        return _Place(self.fields, f"{self.field}/*", f"{self.pointer}/{index}", self.field)


def _marks(truth: Any, data: Any, place: _Place) -> Marks:
    if is_blank(truth):
        truth = dict.fromkeys(data) if isinstance(data, dict) else None
        truth = [] if isinstance(data, list) else truth
    if isinstance(truth, dict):
        return Marks.joined(
            _marks(each, _member(data, name), place.member(name)) for name, each in truth.items()
        )
    if isinstance(truth, list):
        parts = _items(truth, data if isinstance(data, list) else [], place)
        return Marks.joined([Marks(arrays=(place.field,)), *parts])
    return Marks((_mark(truth, data, place),))


def _member(data: Any, name: str) -> Any:
    if data is _NOTHING:
        return data
    return data.get(name) if isinstance(data, dict) else None


def _mark(truth: Scalar, data: Any, place: _Place) -> Mark:
    is_given = data is not _NOTHING
    value = data if isinstance(data, Scalar) and not is_blank(data) else None
    found = place.fields.get(place.pointer) if is_given else None
    status = found.status if found else "not_found" if value is None else "unverified"
    is_right = is_given and _is_right(truth, value)
    return Mark(
        field=place.field,
        pointer=place.pointer if is_given else None,
        truth=truth,
        value=value,
        status=status if is_given else None,
        confidence=found.confidence if found else None,
        page=found.evidence[0].page if found and found.evidence else None,
        is_right=is_right,
        is_loosely_right=is_right or _either_holds(truth, value),
        array=place.array,
    )


def _is_right(truth: Scalar, value: Scalar) -> bool:
    if truth is None or value is None or isinstance(truth, bool) or isinstance(value, bool):
        return truth is value
    if isinstance(truth, str) and isinstance(value, str):
        return truth == value if ISO_DATE.fullmatch(truth) else bool(scores.exact(value, [truth]))
    try:  # `exact` would take 1.97 for 197
        return Decimal(str(truth)) == Decimal(str(value))
    except InvalidOperation:
        return False


def _either_holds(truth: Scalar, value: Scalar) -> bool:
    if not (isinstance(truth, str) and isinstance(value, str)) or ISO_DATE.fullmatch(truth):
        return False
    return bool(scores.contains(value, [truth]) or scores.contains(truth, [value]))


def _items(truths: list[Any], given: list[Any], place: _Place) -> Iterator[Marks]:
    """The true items in their order, and then the surplus ones."""
    partners, array = _partners(truths, given, place), place.field
    missed = Item(array=array, is_true=True, is_extracted=False)
    for row, truth in enumerate(truths):
        if (index := partners.get(row)) is None:
            yield _marks(truth, _NOTHING, place.item())
            yield Marks(items=(missed,))
            continue
        yield (cells := _marks(truth, given[index], place.item(index)))
        verdicts = {"is_right": cells.is_right, "is_loosely_right": cells.is_loosely_right}
        yield Marks(items=(replace(missed, is_extracted=True, **verdicts),))
    columns = {name: None for truth in truths if isinstance(truth, dict) for name in truth}
    for index in sorted(set(range(len(given))) - set(partners.values())):
        cells = _marks(columns or None, given[index], place.item(index))
        yield replace(cells, leaves=tuple(cell for cell in cells.leaves if cell.value is not None))
        yield Marks(items=(Item(array=array, is_true=False, is_extracted=True),))


def _partners(truths: list[Any], given: list[Any], place: _Place) -> dict[int, int]:
    """One to one: the most right items, then the most loosely right ones, then the most cells.

    Items that have nothing in common are no pair.
    """
    from scipy.optimize import linear_sum_assignment

    worth, outweighs = np.zeros((len(truths), len(given))), len(truths) + 1
    for row, index in product(range(len(truths)), range(len(given))):
        marks = _marks(truths[row], given[index], place.item(index))
        cells = [c.is_right + c.is_loosely_right for c in marks.leaves if c.truth is not None]
        whole = marks.is_right * outweighs + marks.is_loosely_right
        worth[row, index] = whole * outweighs + sum(cells) / (2 * len(cells) or 1)
    pairs = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return {int(row): int(index) for row, index in pairs if worth[row, index]}
