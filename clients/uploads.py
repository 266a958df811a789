"""Getting a command's files and folders to the server."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import open as open_with_bar

from ..pipelines.datasets import Problem, Question, Story, sound
from ..pipelines.datasets.folders import TABLES, files_under
from .connection import Connection

Reader = Callable[[Path, Path | None], Iterator[Question | Story | Problem]]


@contextmanager
def sent(
    server: Connection, places: Mapping[str, str | Path], reader: Reader | None, in_place: bool
) -> Iterator[dict[str, str]]:
    """The request's names for `data` and `image_root`. A job keeps its own hold on an upload."""
    names = {field: str(place) for field, place in places.items()}
    paths = {field: place for field, place in places.items() if isinstance(place, Path)}
    with ExitStack() as uploads:
        for field, files in ({} if in_place else _needed(paths, reader)).items():
            if not files:
                del names[field]
                continue
            names[field] = _upload(server, paths[field], files)
            uploads.callback(server.http.delete, f"/v1/files/{names[field]}")
        yield names


def version(places: Iterable[str | Path]) -> str:
    """Changes when a file is added, removed or rewritten."""
    digest = hashlib.sha256()
    for place in places:
        for path in _files(place) if isinstance(place, Path) else []:
            status = path.stat() if path.exists() else path.lstat()
            digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()


def _files(place: Path) -> list[Path]:
    return files_under(place) if place.is_dir() else [place]


def _needed(paths: Mapping[str, Path], reader: Reader | None) -> dict[str, list[Path]]:
    """A folder goes whole. A lone data file takes only the images that its rows name."""
    data, root = paths.get("data"), paths.get("image_root")
    is_lone = data and data.is_file() and data.suffix.lower() in TABLES
    if not (reader and data and is_lone) or (root and root.is_file()):
        return {field: _files(path) for field, path in paths.items()}
    images = {image for row in sound(reader(data, root)) for image in images_of(row)}
    rooted = {image for image in images if root and image.is_relative_to(root)}
    needed = {"data": [data, *sorted(images - rooted)]}
    return needed | ({"image_root": sorted(rooted)} if root else {})


def images_of(row: Question | Story) -> list[Path]:
    if isinstance(row, Question):
        return [row.image]
    return [step.image for step in row.steps if step.image]


def _upload(server: Connection, place: Path, files: list[Path]) -> str:
    if files == [place]:
        return _post(server, place)
    folder = place if place.is_dir() else place.parent
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, f"{place.stem or 'data'}.zip")
        # Stored, not deflated: images are compressed already.
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
            for path in files:
                name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
                zipped.write(path, name)
        return _post(server, archive)


def _post(server: Connection, path: Path) -> str:
    console = Console(stderr=True)
    with open_with_bar(path, "rb", description="Uploading", console=console) as content:
        files = {"file": (path.name, content)}
        return server.request("POST", "/v1/files", files=files)["id"]
