"""A folder that one process writes at a time, and that appears whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import EngineUnavailable

_SPARE_BYTES = 50_000_000  # for the tokenizer and the configs


@contextmanager
def locked(destination: Path) -> Iterator[None]:
    """Wait for the sole right to write `destination`. A process that dies gives it up."""
    lock = FileLock(destination.with_name(f".{destination.name}.lock"))
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another process that is writing {destination}.", file=sys.stderr)
            lock.acquire()
        yield
    except OSError as error:
        raise EngineUnavailable(f"Could not write {destination}: {error}") from error
    finally:
        lock.release()


@contextmanager
def staged(destination: Path, size: int) -> Iterator[Path]:
    """A hidden folder for `size` bytes that then becomes `destination`. Hold its lock meanwhile."""
    folder = destination.with_name(f".{destination.name}.partial")
    shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
    needed, free = size + _SPARE_BYTES, shutil.disk_usage(folder.parent).free
    if free < needed:
        raise EngineUnavailable(
            f"Converting needs {needed / 1e9:.2f} GB of disk space in {folder.parent}, "
            f"and {free / 1e9:.2f} GB is free."
        )
    folder.mkdir()
    try:
        yield folder
        for path in folder.iterdir():
            path.chmod(folder.stat().st_mode & 0o666)  # safetensors writes for its owner alone
            with path.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave a folder of empty files
        folder.replace(destination)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
