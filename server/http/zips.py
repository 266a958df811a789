"""A zip that is sent while it is made, so that a 14 GB model takes neither memory nor disk."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

_CHUNK = 1 << 20


class _Outlet(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def zipped(files: Mapping[str, Path]) -> Iterator[bytes]:
    """Not compressed, as weights don't shrink. Once it has begun, the files may be deleted."""
    outlet = _Outlet()
    with ExitStack() as stack, zipfile.ZipFile(outlet, "w") as archive:
        sources = [
            (zipfile.ZipInfo.from_file(path, name), stack.enter_context(path.open("rb")))
            for name, path in files.items()
        ]
        for member, source in sources:
            with archive.open(member, "w") as sink:
                while chunk := source.read(_CHUNK):
                    sink.write(chunk)
                    yield outlet.drain()
    yield outlet.drain()
