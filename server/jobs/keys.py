"""What a job's item is known by from one run, and one release, to the next."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from pathlib import Path

from ...models.atomic import sha256_of


class Keys:
    """One run's keys, for plain values, paths, and tuples and dataclasses of them.

    A dataclass counts by the names and values of the fields that are not at their default. So its
    class may be renamed, reordered or given a field with a default, but a field's name and default
    must stay. A file counts by its bytes and its name under the first of `roots` that holds it.
    """

    def __init__(self, roots: Iterable[Path]) -> None:
        self._roots = [root.resolve() for root in roots]
        self._file = cache(self._read)  # so that a key stays the same throughout the run

    def of(self, value: object) -> str:
        return digest(json.dumps(value, sort_keys=True, default=self._part))

    def _part(self, value: object) -> str:
        if isinstance(value, Path):
            return self._file(value)
        if not is_dataclass(value):
            raise TypeError(f"A job's item can't hold a {type(value).__name__}.")
        held = ((field, getattr(value, field.name)) for field in fields(value))
        return self.of({field.name: each for field, each in held if each != _default(field)})

    def _read(self, path: Path) -> str:
        names = (path.relative_to(root) for root in self._roots if path.is_relative_to(root))
        return f"{next(names, path).as_posix()} {sha256_of(path)}"


def numbering() -> Callable[[str], str]:
    """Tells equal keys apart by their order: a row that is there twice is two items."""
    seen = Counter[str]()

    def numbered(key: str) -> str:
        seen[key] += 1
        return f"{key}-{seen[key]}"

    return numbered


def _default(field: Field[object]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=16).hexdigest()
