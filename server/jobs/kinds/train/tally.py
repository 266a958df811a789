"""The progress of a job that is one long item with phases, each of its own pace."""

import time

from ...kind import Context

_SECONDS_APART = 0.5  # between two writes to the database


class Tally:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.done = self.total = 0
        self._phase_end, self._began, self._written = 0, (0, 0.0), 0.0

    def begin(self, units: int, later: int) -> None:
        """A phase of `units`, after which come `later` more."""
        self.done, self._phase_end = self._phase_end, self._phase_end + units
        self.total, self._began = self._phase_end + later + 1, (self.done, time.monotonic())

    async def advance(self, units: int) -> None:
        """The time left is the phase's own if it is the last, and otherwise unknown."""
        self.done = min(self.done + units, self._phase_end)
        first, began = self._began
        left = (self._phase_end - self.done) * (time.monotonic() - began) / (self.done - first)
        await self._write(left if self.total == self._phase_end + 1 else None)

    async def reach(self, units: int, seconds_left: float) -> None:
        """So far into the phase."""
        self.done = self._began[0] + units
        await self._write(seconds_left)

    async def _write(self, seconds_left: float | None) -> None:
        if time.monotonic() - self._written >= _SECONDS_APART or self.done == self._phase_end:
            self._written = time.monotonic()
            left = None if seconds_left is None else round(seconds_left, 1)
            await self._context.advanced(self.done, self.total, left)
