"""Many files' marks as shares, for each field and for each array."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..intervals import Estimate, bootstrap_share, mean
from .marks import Item, Mark, Marks

Thing = TypeVar("Thing")
InFiles = list[tuple[int, Thing]]  # each with its file's number, since intervals resample files


@dataclass(frozen=True, kw_only=True)
class FieldScores:
    """A share is None where there is nothing to take it of."""

    n: int
    right: float | None
    loosely_right: float | None
    verified: float | None
    verified_precision: float | None
    not_found: float | None  # of those that have a true value
    absent: int  # of `n`, those that have none
    invented: int  # of `absent`, those that were given one
    intervals: dict[str, Estimate]


@dataclass(frozen=True, kw_only=True)
class ArrayScores:
    files: int  # in which it is labelled
    true_items: int
    extracted_items: int
    precision: float | None
    recall: float | None
    f1: float | None
    loose_f1: float | None
    intervals: dict[str, Estimate]
    cells: FieldScores  # of all its columns
    columns: dict[str, FieldScores]


@dataclass(frozen=True, kw_only=True)
class Scores:
    overall: FieldScores  # of all the fields outside arrays
    fields: dict[str, FieldScores]
    arrays: dict[str, ArrayScores]


def summarise(
    files: Sequence[Marks], seed: int = 0, originals: Sequence[Hashable] | None = None
) -> Scores:
    """Files with one entry in `originals` are resampled together: a copy is no further evidence."""
    numbers = dict[Hashable, int]()
    leaves = defaultdict[str | None, InFiles[Mark]](list)
    items = defaultdict[str, InFiles[Item]](list)
    for original, marks in zip(originals or range(len(files)), files, strict=True):
        number = numbers.setdefault(original, len(numbers))
        for leaf in marks.leaves:
            leaves[leaf.array].append((number, leaf))
        for item in marks.items:
            items[item.array].append((number, item))
    labelled = [array for marks in files for array in marks.arrays]
    return Scores(
        overall=_field_scores(leaves[None], seed),
        fields=_by_field(leaves[None], seed),
        arrays={
            array: _array_scores(labelled.count(array), items[array], leaves[array], seed)
            for array in dict.fromkeys(labelled)
        },
    )


def _by_field(leaves: InFiles[Mark], seed: int) -> dict[str, FieldScores]:
    fields = defaultdict[str, InFiles[Mark]](list)
    for number, leaf in leaves:
        fields[leaf.field].append((number, leaf))
    return {name: _field_scores(each, seed) for name, each in fields.items()}


def _field_scores(leaves: InFiles[Mark], seed: int) -> FieldScores:
    marks = [mark for _, mark in leaves]
    absent = [mark for mark in marks if mark.truth is None]
    verified = [(number, mark) for number, mark in leaves if mark.status == "verified"]
    intervals = _estimates(seed, right=leaves, verified_precision=verified)
    return FieldScores(
        n=len(marks),
        right=_share(mark.is_right for mark in marks),
        loosely_right=_share(mark.is_loosely_right for mark in marks),
        verified=_share(mark.status == "verified" for mark in marks),
        verified_precision=_share(mark.is_right for _, mark in verified),
        not_found=_share(_is_not_found(mark) for mark in marks if mark.truth is not None),
        absent=len(absent),
        invented=sum(mark.value is not None for mark in absent),
        intervals=intervals,
    )


def _array_scores(files: int, items: InFiles[Item], cells: InFiles[Mark], seed: int) -> ArrayScores:
    true = [(number, item) for number, item in items if item.is_true]
    extracted = [(number, item) for number, item in items if item.is_extracted]
    both = true + extracted  # a right item is in each, so the share of these is the F1
    return ArrayScores(
        files=files,
        true_items=len(true),
        extracted_items=len(extracted),
        precision=_share(item.is_right for _, item in extracted),
        recall=_share(item.is_right for _, item in true),
        f1=_share(item.is_right for _, item in both),
        loose_f1=_share(item.is_loosely_right for _, item in both),
        intervals=_estimates(seed, precision=extracted, recall=true, f1=both),
        cells=_field_scores(cells, seed),
        columns=_by_field(cells, seed),
    )


def _is_not_found(mark: Mark) -> bool:
    """The cells of a missed item have no status."""
    return mark.status == "not_found" or (mark.status is None and mark.array is not None)


def _share(flags: Iterable[bool]) -> float | None:
    return mean(np.fromiter(flags, float))


def _estimates(seed: int, **groups: Sequence[tuple[int, Mark | Item]]) -> dict[str, Estimate]:
    """The share of each group that is right."""
    estimates = {}
    for name, group in groups.items():
        rights = np.array([each.is_right for _, each in group], float)
        if estimate := bootstrap_share(
            rights, np.array([number for number, _ in group], np.int64), seed
        ):
            estimates[name] = estimate
    return estimates
