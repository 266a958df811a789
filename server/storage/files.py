"""Uploads and jobs' results. Each is a folder that appears whole or not at all."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ...models.errors import InputError, NotFound
from ..schemas.common import new_id
from ..schemas.files import FileBody

FILE_ID = re.compile(r"file-[0-9a-f]{32}")
ABANDONED_AFTER = 24 * 3600  # seconds; until then, a half-written folder may be another process's


@dataclass(frozen=True)
class StoredFile:
    about: FileBody
    path: Path


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, content: BinaryIO, filename: str, purpose: str) -> FileBody:
        def write(path: Path) -> None:
            with path.open("wb") as target:
                shutil.copyfileobj(content, target)

        return self._store(new_id("file"), filename, purpose, write)

    def adopt(self, source: Path, file_id: str, filename: str) -> FileBody:
        """Publish a job's result, in place of any that a broken run left under this id."""
        self.discard(file_id)
        return self._store(file_id, filename, "job_output", lambda path: share(source, path))

    def get(self, file_id: str) -> StoredFile:
        if FILE_ID.fullmatch(file_id):
            with suppress(FileNotFoundError):
                about = (self.folder / file_id / "about.json").read_bytes()
                content = self.folder / file_id / "content"
                return StoredFile(FileBody.model_validate_json(about), content)
        raise NotFound(f"There is no file {file_id[:80]!r}.", code="file_not_found")

    def named(self, file_id: str, param: str) -> StoredFile:
        """For an id inside a request's body, where an unknown one is bad input."""
        try:
            return self.get(file_id)
        except NotFound as error:
            raise InputError(str(error), param=param, code=error.code) from error

    def listed(self, *, newest_first: bool, after: str | None = None) -> Iterator[FileBody]:
        """Each record is read only when it is reached."""
        written: dict[str, int] = {}
        for path in self.folder.glob("file-*"):
            with suppress(OSError):  # deleted meanwhile
                written[path.name] = (path / "about.json").stat().st_mtime_ns
        ids = sorted(written, key=lambda file_id: (written[file_id], file_id))
        ids = ids[::-1] if newest_first else ids
        if after and after not in ids:
            raise InputError(f"There is no file {after[:80]!r}.", param="after")
        for file_id in ids[ids.index(after) + 1 :] if after else ids:
            with suppress(NotFound):
                yield self.get(file_id).about

    def discard(self, file_id: str) -> None:
        with suppress(NotFound, FileNotFoundError):
            doomed = self.get(file_id).path.parent.rename(self.folder / new_id(".partial"))
            shutil.rmtree(doomed)

    def _store(
        self, file_id: str, filename: str, purpose: str, write: Callable[[Path], None]
    ) -> FileBody:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial", dir=self.folder))
        try:
            write(partial / "content")
            about = FileBody(
                id=file_id,
                bytes=(partial / "content").stat().st_size,
                created_at=int(time.time()),
                filename=filename,
                purpose=purpose,
            )
            (partial / "about.json").write_text(about.model_dump_json(), encoding="utf-8")
            for path in partial.iterdir():
                with path.open("rb+") as written:
                    os.fsync(written.fileno())
            partial.rename(self.folder / file_id)
            return about
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def share(source: Path, target: Path) -> None:
    """A second name for a file, which outlives the first. A copy, on a disk that has no links."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def sweep(folder: Path) -> None:
    """Remove what a kill left half written."""
    for partial in folder.glob(".partial*"):
        remove_if_abandoned(partial)


def remove_if_abandoned(folder: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - folder.stat().st_mtime > ABANDONED_AFTER:
            shutil.rmtree(folder, ignore_errors=True)
