"""The models that jobs have made. The folder is the only state, so processes can share it.

    models/NAME/manifest.json
    models/NAME/PART/           an adapter, a checkpoint or a calibration, as its job wrote it

A part's name is never used again, so engines can cache by its path. A model made from another
holds hard links to that one's weights, and so outlives it at no cost in space.
"""

import hashlib
import logging
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ...models.engine import Engine
from ...models.errors import EngineUnavailable, InputError, NotFound
from ...pipelines.visual_cot.probe import CALIBRATION_FILE
from .files import share, sweep

MANIFEST = "manifest.json"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")

logger = logging.getLogger(__name__)


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    job: str
    created: int  # seconds since 1970
    base: str  # the untrained model, however many trained ones lie in between
    base_revision: str | None = None
    dialect: str | None = None  # None, here and below: as the model's family has it
    writes_boxes: bool | None = None
    # The parts' subfolders. One subfolder may hold both weights and a calibration.
    checkpoint: str | None = None
    adapter: str | None = None
    calibration: str | None = None


@dataclass(frozen=True)
class Entry:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def checkpoint(self) -> Path | None:
        return self._part(self.manifest.checkpoint)

    @property
    def adapter(self) -> Path | None:
        return self._part(self.manifest.adapter)

    @property
    def calibration(self) -> Path | None:
        return self._part(self.manifest.calibration)

    def files(self) -> dict[str, Path]:
        """By their paths in one standard folder. An adapter's own checkpoint goes in base/."""
        files = {}
        under = "base/" if self.adapter else ""
        for prefix, part in ((under, self.checkpoint), ("", self.adapter), ("", self.calibration)):
            for path in _files_in(part) if part else ():
                files[prefix + path.relative_to(part or "").as_posix()] = path
        return files | {MANIFEST: self.folder / MANIFEST}

    def _part(self, name: str | None) -> Path | None:
        return self.folder / name if name else None


class Catalog:
    """Its methods read the disk, and may block."""

    def __init__(self, folder: Path, served: Callable[[], Engine | None] = lambda: None) -> None:
        self._folder, self._served = folder, served

    def check_name(self, name: str | None, *, param: str = "name") -> None:
        """Refuse a name that a new model can't have. None, for a made-up one, always passes."""
        if name is None:
            return
        _check_spelling(name, param)
        if self._is_taken(name):
            message = f"There is already a model {name!r}. Delete it, or choose another name."
            raise InputError(message, param=param, code="model_exists")

    def add(
        self,
        folder: Path,
        name: str | None = None,
        *,
        base: str,
        job: str,
        revision: str | None = None,
        dialect: str | None = None,
        writes_boxes: bool | None = None,
    ) -> str:
        """Take `folder` over, and return the model's name. A job's second call changes nothing.

        `base` and `revision` are the engine's, which may be a trained model. If `name` was taken
        while the job ran, it gets a suffix: hours of work are not lost to a clash.
        """
        if made := next((each for each in self.entries() if each.manifest.job == job), None):
            return made.name
        suffix = hashlib.sha256(job.encode()).hexdigest()[:8]
        if name is not None:
            _check_spelling(name, "name")
        stem = name or re.sub(r"[^A-Za-z0-9._-]+", "-", Path(base).name).strip("._-") or "model"
        staging = self._hidden()
        try:
            staging.mkdir(parents=True)
            manifest = self._gather(folder, staging, base, revision, job)
            given = {"dialect": dialect, "writes_boxes": writes_boxes}
            manifest = manifest.model_copy(update={k: v for k, v in given.items() if v is not None})
            (staging / MANIFEST).write_text(manifest.model_dump_json(indent=2))
            for path in _files_in(staging):
                with path.open("rb") as file:
                    os.fsync(file.fileno())  # or a power cut could leave a model of empty files
            if not (name and self._publish(staging, name, job)):
                name = f"{stem[:91]}-{suffix}"
                if not self._publish(staging, name, job):
                    raise InputError(f"There is already a model {name!r}.", code="model_exists")
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)
        sweep(self._folder)
        return name

    def find(self, name: str) -> Entry | None:
        if not _NAME.fullmatch(name):
            return None
        folder = self._folder / name
        try:
            return Entry(folder, Manifest.model_validate_json((folder / MANIFEST).read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError as error:
            is_newer = any(fault["loc"] == ("format",) for fault in error.errors())
            reason = "is in a newer version's format" if is_newer else "is damaged"
            message = f"The manifest of the model {name!r} {reason}."
            raise EngineUnavailable(message, param="model", code="model_not_loaded") from error

    def get(self, name: str) -> Entry:
        if entry := self.find(name):
            return entry
        raise _missing(name)

    def entries(self) -> list[Entry]:
        """Oldest first. One that can't be read hides no other."""
        entries = []
        for manifest in self._folder.glob(f"*/{MANIFEST}"):
            try:
                entries.append(self.find(manifest.parent.name))
            except EngineUnavailable as error:
                logger.warning("%s", error)
        return sorted(filter(None, entries), key=lambda each: (each.manifest.created, each.name))

    def delete(self, name: str) -> None:
        """It goes at once and whole, even if its manifest can't be read."""
        served = self._served()
        if served and (name == served.name or Path(served.name).parent == self._folder / name):
            message = f"{name} is what this server was started with, and can't be deleted."
            raise InputError(message, param="model")
        if not _NAME.fullmatch(name):
            raise _missing(name)
        try:
            doomed = (self._folder / name).rename(self._hidden())
        except FileNotFoundError:
            raise _missing(name) from None
        shutil.rmtree(doomed, ignore_errors=True)

    def _gather(
        self, folder: Path, staging: Path, base: str, revision: str | None, job: str
    ) -> Manifest:
        """Link the job's files, and whichever weights of a trained `base` they rest on."""
        part = uuid.uuid4().hex[:16]
        marks = {
            "checkpoint": "config.json",
            "adapter": "adapter_config.json",
            "calibration": CALIBRATION_FILE,
        }
        new = {kind: part for kind, mark in marks.items() if (folder / mark).is_file()}
        if not new:
            raise InputError(f"{folder} holds no model: none of {', '.join(marks.values())}.")
        _link(folder, staging / part)
        fields = {"job": job, "created": int(time.time()), "calibration": None} | new
        served = self._served()
        if served and served.name == base:
            return Manifest.model_validate(
                fields | {"base": base, "base_revision": served.revision}
            )
        if not _NAME.fullmatch(base):  # an untrained model beside the served one
            return Manifest.model_validate(fields | {"base": base, "base_revision": revision})
        if not (parent := self.find(base)):
            if served and "checkpoint" not in new:
                message = f"The model {base!r} was deleted while the job that builds on it ran."
                raise NotFound(message, param="model", code="model_not_found")
            return Manifest.model_validate(fields | {"base": base})
        if "checkpoint" in new:
            fields["adapter"] = new.get("adapter")
        manifest = parent.manifest.model_copy(update=fields)
        for inherited in {manifest.checkpoint, manifest.adapter} - {part}:
            if inherited:
                _link(parent.folder / inherited, staging / inherited)
        return manifest

    def _publish(self, staging: Path, name: str, job: str) -> bool:
        """Whether the job's model now has this name, by this call or by another process's."""
        if not self._is_taken(name):
            try:
                staging.rename(self._folder / name)  # fails on a folder that holds anything
            except OSError:
                if not (self._folder / name).exists():
                    raise
        holder = self.find(name)
        return holder is not None and holder.manifest.job == job

    def _is_taken(self, name: str) -> bool:
        served = self._served()
        return (self._folder / name).exists() or (served is not None and served.name == name)

    def _hidden(self) -> Path:
        return self._folder / f".partial-{uuid.uuid4().hex}"


def _check_spelling(name: str, param: str) -> None:
    if not _NAME.fullmatch(name):
        message = (
            f"A model can't be called {name[:120]!r}. Use up to 100 of A-Z, a-z, 0-9, dots, "
            "hyphens and underscores, and begin with a letter or a digit."
        )
        raise InputError(message, param=param)


def _missing(name: str) -> NotFound:
    message = f"There is no trained model {name!r} here. GET /v1/models lists them."
    return NotFound(message, param="model", code="model_not_found")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _link(folder: Path, copy: Path) -> None:
    for source in _files_in(folder):
        destination = copy / source.relative_to(folder)
        destination.parent.mkdir(parents=True, exist_ok=True)
        share(source.resolve(), destination)
