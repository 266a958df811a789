"""Files that others may write or read meanwhile."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write the file that takes `path`'s place if the block ends well."""
    partial = path.parent / f".partial-{uuid.uuid4().hex}"  # others may be at the same file
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    """Empty for anything but a file that can be read."""
    with suppress(OSError):
        if path.is_file():  # reading a pipe would never end
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def lines_since(path: Path, offset: int) -> tuple[list[bytes], int]:
    """The whole lines after `offset` bytes of a growing file, and the offset to ask from next."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        lines = [line for line in file if line.endswith(b"\n")]
        return lines, offset + sum(map(len, lines))
    return [], offset
