"""When memory is given back. Getting it again from glibc costs a fifth of OCR's time on a CPU."""

import ctypes
import gc
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX, _ARENA_MAX = -1, -2, -4, -8  # mallopt's parameters
# A thread's own arena would keep its padding for good, so there are to be no more of those.
_KEEPING = {_TRIM_THRESHOLD: 1 << 30, _TOP_PAD: 64 << 20, _MMAP_MAX: 0, _ARENA_MAX: 1}


@cache
def keep_what_is_loaded() -> None:
    """Once, before any weights. A collection would walk all of torch, and stall every request."""
    gc.freeze()


def keep_free_memory() -> None:
    """From now on, for the whole process, until it is released."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _KEEPING.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def release_free_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
