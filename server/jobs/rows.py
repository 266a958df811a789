"""For the kinds whose data is rows, and whose records are a pipeline's own dataclasses."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, RootModel

from ...pipelines.datasets import Problem, checked, sound
from ...pipelines.events import Notice
from .kind import Context

Row = TypeVar("Row")


def sound_rows(
    read: Callable[[Path, Path | None, int], Iterable[Row | Problem]],
    context: Context,
    skip_bad: bool,
) -> list[Row]:
    """Checks every row. They are kept, without their pixels: reading again would decode those."""
    rows = list(read(context.data, context.image_root, context.settings.max_pixels))
    if skipped := checked(rows, skip_bad).skipped:
        problems = [row for row in rows if isinstance(row, Problem)]
        (context.output / "skipped.txt").write_text("".join(f"{p}\n" for p in problems), "utf-8")
        message = f"Bad rows left out: {skipped:,}, all in skipped.txt. The first is {problems[0]}"
        context.warn(Notice("rows_skipped", message))
    return list(sound(rows))


@dataclass(frozen=True)
class Unwrapped(Generic[Row]):
    """What stored records hold. Like them, it can be iterated again."""

    records: Iterable[RootModel[Row]]

    def __iter__(self) -> Iterator[Row]:
        return (record.root for record in self.records)


def write_lines(path: Path, records: Iterable[BaseModel]) -> None:
    with path.open("w", encoding="utf-8") as lines:
        lines.writelines(record.model_dump_json() + "\n" for record in records)
