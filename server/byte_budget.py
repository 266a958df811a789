"""The budget of bytes that requests hold in memory: their bodies, and the files that they name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..models.errors import Busy
from .settings import MB

Hold = Callable[[int], None]  # counts so many more bytes, or raises `Busy`


def unbounded(size: int) -> None:
    """The `Hold` for bytes that no budget counts."""


class ByteBudget:
    """Bytes count as they come, so a caller who announces much and sends nothing holds nothing."""

    def __init__(self, megabytes: int) -> None:
        self._megabytes, self._held = megabytes, 0

    @contextmanager
    def holding(self) -> Iterator[Hold]:
        """For the event loop. The first megabyte is never refused: large ones can't shut it out."""
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            if own + size > MB and self._held + size > self._megabytes * MB:
                raise Busy(
                    f"The server holds nearly its limit of {self._megabytes} MB of requests. Try "
                    "again shortly."
                )
            own, self._held = own + size, self._held + size

        try:
            yield hold
        finally:
            self._held -= own
