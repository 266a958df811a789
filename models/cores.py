"""The CPU's cores, which OCR and the models share. A model's threads meet at every operation."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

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


def take_helpers() -> None:
    """Half the cores while a page is read, or some threads spin as the others wait their turn."""
    _use(min(_all_threads(), max(count() // 2, 1)) if _readings else _all_threads())


def dismiss_helpers() -> None:
    """End the threads that torch started for this one. It starts others when it needs them.

    While a process has more than cores, however idle, GNU OpenMP puts them to sleep between any two
    operations, and a model takes a quarter longer.
    """
    _use(_all_threads())  # a new thread starts from the number that was last set
    if sys.platform == "linux" and hasattr(loaded := ctypes.CDLL(None), "omp_pause_resource_all"):
        loaded.omp_pause_resource_all(_SOFT)


@cache
def _all_threads() -> int:
    import torch

    return torch.get_num_threads()


def _use(threads: int) -> None:
    import torch

    if torch.get_num_threads() != threads:  # setting it empties a cache of kernels
        torch.set_num_threads(threads)
