"""Several data files as the one folder that a job takes."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from .api.job_upload import needed, reader_for


@contextmanager
def gathered(
    names: Sequence[str], image_root: str | None, kind: str, data_dir: Path
) -> Iterator[str | Path]:
    """One name stays as it is. Several files, and the images beside them, are linked into a folder.

    The same files get the same folder, so that an interrupted command finds its job again.
    """
    files = sorted({Path(name).expanduser().resolve() for name in names})
    if len(files) == 1 or not (reader := reader_for(kind)):
        yield names[0]
        return
    from ..pipelines.datasets.folders import TABLES
    from ..server.storage.files import share

    for file in files:
        if not (file.is_file() and file.suffix.lower() in TABLES):
            message = f"{file} is not a data file here. A folder or a zip must be given alone."
            raise click.BadParameter(message, param_hint="DATA")
    root = Path(image_root).expanduser().resolve() if image_root else None
    places = {"image_root": root} if root and root.is_dir() else {}
    paths = {path for file in files for path in needed(places | {"data": file}, reader)["data"]}
    common = Path(os.path.commonpath(files))
    folder = data_dir / "gathered" / hashlib.sha256(repr(files).encode()).hexdigest()[:32]
    shutil.rmtree(folder, ignore_errors=True)
    try:
        for path in paths:
            link = folder / path.relative_to(common)
            link.parent.mkdir(parents=True, exist_ok=True)
            share(path, link)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
