"""The CPU's cores, which OCR and the models share. A model's threads meet at every operation."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_SOFT = 1  # omp_pause_soft
_readings: list[None] = []  # one for each page


def count() -> int:
    """Those that this process may use. ONNX Runtime would start a thread on all the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def reading() -> Iterator[None]:
    _readings.append(None)
    try:
        yield
    finally:
        _readings.pop()


def left_of(threads: int) -> int:
    """Half the cores while a page is read, or some threads spin as the others wait their turn."""
    return max(min(threads, count() // 2), 1) if _readings else threads


def dismiss_helpers() -> None:
    """End the threads that torch started for this one. It starts others when it needs them.

    While a process has more than cores, however idle, GNU OpenMP puts them to sleep between any two
    operations, and a model takes a quarter longer.
    """
    is_gnu = platform.libc_ver()[0] == "glibc"
    if pause := is_gnu and getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):
        pause(_SOFT)
