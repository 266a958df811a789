"""A job's `metric` events, kept as a file so that a late listener gets them all.

The file grows in the job's scratch folder, and becomes one of its `files` when it succeeds.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from ...models.atomic import lines_since
from ...models.errors import NotFound
from ..schemas.jobs import JobBody, Metric
from ..service.resources import Resources
from .workspace import Workspace

FILENAME = "metrics.jsonl"


class Curve:
    """The writer's side. Its methods block."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / FILENAME
        earlier, size = _read(self._path, 0)
        self._points = set(map(_point, earlier))
        if self._path.exists():
            with self._path.open("r+b") as file:
                file.truncate(size)  # a kill may have left half a line

    def add(self, metric: Metric) -> None:
        """A step that is done again after a kill is told once."""
        if _point(metric) not in self._points:
            self._points.add(_point(metric))
            with self._path.open("a", encoding="utf-8") as file:
                file.write(metric.model_dump_json() + "\n")

    def publish(self, output: Path) -> None:
        if self._points:
            shutil.copyfile(self._path, output / FILENAME)


def metrics_since(resources: Resources, job: JobBody, offset: int) -> tuple[list[Metric], int]:
    """What came after `offset` bytes, and the offset to ask from next."""
    path = Workspace(resources, job.id).scratch / FILENAME
    for file in job.files:
        if file.filename == FILENAME:
            with suppress(NotFound):
                path = resources.files.get(file.id).path
    return _read(path, offset)


def _read(path: Path, offset: int) -> tuple[list[Metric], int]:
    lines, offset = lines_since(path, offset)
    return list(map(Metric.model_validate_json, lines)), offset


def _point(metric: Metric) -> tuple[str, int, bool]:
    return metric.stage, metric.step, metric.held_out is None
