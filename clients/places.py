"""Where a command may write. It is checked first, so that a slip doesn't cost the result."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from .api.saving import Destination, numbered, same
from .output import warn

Names = Iterable[str | Path]


def saved_in(folder: Path, maker: str, inputs: Names = ()) -> Destination:
    """For files that the user did not name."""
    check_writable(folder)
    return Destination(folder, maker, _paths(inputs), warn)


def unused_folder(name: str, data: Names = ()) -> Path:
    """In the current folder or, if that is part of the data, beside the data."""
    holder = _holder(Path(), data)
    paths = numbered(holder.parent if holder else Path(), name)
    return next(path for path in paths if not os.path.lexists(path))


def check_outside(out: Path, data: Names) -> None:
    if holder := _holder(out, data):
        message = f"{out} is part of the data, {holder}, so a later run would read the results"
        raise click.BadParameter(f"{message}. Name a folder outside it", param_hint="--out")


def check_not_input(out: Path, inputs: Names, flag: str = "--out") -> None:
    for path in _paths(inputs):
        if same(out, path):
            raise click.UsageError(f"{flag} would overwrite the input, {path}.")


def ending_in(
    *suffixes: str,
) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """Checks --out at once, so that a slip doesn't show only after a night's work."""

    def check(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}")
        if path:
            check_writable(path.parent)
        return path

    return check


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise click.BadParameter(f"{nearest} is no folder that can be written", param_hint="--out")


def _holder(path: Path, data: Names) -> Path | None:
    """The data folder that `path` is, or lies in."""
    real, folders = path.resolve(), _paths(data)
    above = (each for each in (real, *real.parents) if each.is_dir())
    return next((each for each in above if any(same(each, f) for f in folders)), None)


def _paths(names: Names) -> list[Path]:
    return [Path(name).expanduser() for name in names]
