"""Reading a job's rows, and writing its results."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ...pipelines.datasets import Problem, checked, sound
from ...pipelines.events import Notice
from .kind import Context, json_of

Row = TypeVar("Row")


def sound_rows(
    read: Callable[..., Iterable[Row | Problem]], context: Context, skip_bad: bool
) -> list[Row]:
    """Checks every row. They are kept, without their pixels: reading again would decode those."""
    rows = list(read(context.data, context.image_root, context.settings.max_pixels, context.warn))
    if problems := checked(rows, skip_bad):
        skipped = len(problems)
        (context.output / "skipped.txt").write_text("".join(f"{p}\n" for p in problems), "utf-8")
        message = f"Bad rows left out: {skipped:,}, all in skipped.txt. The first is {problems[0]}"
        context.warn(Notice("rows_skipped", message))
    return list(sound(rows))


def write_json(path: Path, value: object) -> None:
    path.write_bytes(json_of(type(value)).dump_json(value, indent=2))


def write_lines(path: Path, values: Iterable[object]) -> None:
    with path.open("wb") as lines:
        lines.writelines(json_of(type(value)).dump_json(value) + b"\n" for value in values)
