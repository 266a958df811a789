"""Files whose names the caller did not choose, put into a folder at no cost to what is there.

A hidden list in the folder says which files were written here, and by what. Only such a file is
replaced or removed: by the same maker, if it is unchanged, and if it is not an input.
"""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from ...models.atomic import replacing, sha256_of
from ...pipelines.types import LEDGER


class _Entry(NamedTuple):
    maker: str
    digest: str


_Ledger = TypeAdapter(dict[str, _Entry])  # by file name


@dataclass
class Destination:
    folder: Path
    maker: str  # a later run of the same maker replaces an earlier one's files
    inputs: Sequence[Path] = ()
    tell: Callable[[str], None] = warnings.warn
    placed: dict[str, Path] = field(default_factory=dict)  # by the name that was wanted

    @contextmanager
    def receiving(self) -> Iterator[Path]:
        """An empty folder to write in. Its files are moved into place once they are all whole."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".partial") as partial:
            yield Path(partial)
            self._take(sorted(Path(partial).iterdir()))

    def _take(self, files: list[Path]) -> None:
        ledger = dict[str, _Entry]()
        with suppress(OSError, ValueError):  # without it, every file is the user's
            ledger = _Ledger.validate_json((self.folder / LEDGER).read_bytes())
        earlier = {
            path
            for path in self.folder.iterdir()
            if (entry := ledger.get(path.name)) and entry.maker == self.maker
            if entry.digest == _digest(path) and not any(same(path, i) for i in self.inputs)
        }
        for file in files:
            digest = _digest(file)
            names = numbered(self.folder, file.stem, file.suffix)
            path = next(p for p in names if p in earlier or _digest(p) == digest or _claim(p))
            if path in earlier or _digest(path) != digest:  # another's equal file stays theirs
                file.replace(path)
                ledger[path.name] = _Entry(self.maker, digest)
                earlier.discard(path)
            self.placed[file.name] = path
            if path.name != file.name:
                self.tell(f"{path.with_name(file.name)} is left as it is. The new one is {path}.")
        for path in earlier:  # or they would pass for this run's
            path.unlink()
            del ledger[path.name]
        if files:
            with replacing(self.folder / LEDGER) as partial:
                partial.write_bytes(_Ledger.dump_json(ledger))


Folder = str | os.PathLike[str] | Destination


def destination(folder: Folder, maker: str) -> Destination:
    if isinstance(folder, Destination):
        return folder
    return Destination(Path(folder).expanduser(), maker)


def numbered(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in count(2))


def same(one: Path, other: Path) -> bool:
    """Asks the file system, which knows of links and of letter case."""
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)  # noqa: PTH110


def _claim(path: Path) -> bool:
    """In one step, so that two runs can't take the same name."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _digest(path: Path) -> str:
    return "" if path.is_symlink() else sha256_of(path)
