"""One pass over the data before any work starts."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from ...models.errors import InputError
from .records import Problem

Record = TypeVar("Record")

_PROBLEMS_SHOWN = 10


def checked(rows: Iterable[object], skip_bad: bool = False) -> list[Problem]:
    """The bad rows. They are an error, unless `skip_bad` is set and others remain."""
    every = list(rows)
    problems = [row for row in every if isinstance(row, Problem)]
    count, skipped = len(every) - len(problems), len(problems)
    if not count and not skipped:
        raise InputError("The data holds no rows.", param="data", code="no_rows")
    if skipped and not (skip_bad and count):
        lines = [f"{skipped:,} of {count + skipped:,} rows can't be used:"]
        lines += map(str, problems[:_PROBLEMS_SHOWN])
        if skipped > _PROBLEMS_SHOWN:
            lines.append(f"… and {skipped - _PROBLEMS_SHOWN:,} more.")
        if count:
            lines.append("Fix them, or set `skip_bad` to go on without them.")
        raise InputError("\n".join(lines), param="data", code="bad_rows")
    return problems


def sound(rows: Iterable[Record | Problem]) -> Iterator[Record]:
    """The rows without the problems, which `checked` has reported."""
    return (row for row in rows if not isinstance(row, Problem))
