"""glibc keeps freed memory for each thread: hundreds of megabytes, after a few large images."""

import ctypes
import platform


def release_free_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
