"""What an engine's error costs a job: a wait, one item, or the run."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...models.errors import (
    Busy,
    EngineError,
    EngineTimeout,
    EngineUnavailable,
    InputError,
    ViscotError,
)
from ..settings.jobs import JobSettings
from .tables import RecordRow

Result = TypeVar("Result")

MAX_IN_A_ROW = 5  # items with an engine's error, at which it is no longer taken for their own
MAX_WAIT_SECONDS = 300


@dataclass
class Attempts:
    """One item's `Attempt`: it makes the item's model calls, and remembers how they went."""

    settings: JobSettings
    turn: Callable[[], Awaitable[object]]
    answered: bool = False
    error: EngineError | None = None  # the last one that was still there after its retries

    async def __call__(self, call: Callable[[], Awaitable[Result]], /) -> Result | ViscotError:
        retries = 0
        while True:
            await self.turn()
            try:
                result = await call()
            except EngineUnavailable:
                raise
            except InputError as error:
                return error
            except (Busy, EngineError) as error:
                if error.code == "empty_reply":  # the model works, and would say the same again
                    return error
                if retries >= self._retries_for(error):
                    if isinstance(error, Busy):  # which no item is to blame for
                        raise
                    self.error = error
                    return error
            else:
                self.answered = True
                return result
            await asyncio.sleep(min(self.settings.job_retry_seconds * 2**retries, MAX_WAIT_SECONDS))
            retries += 1

    def _retries_for(self, error: ViscotError) -> int:
        most = self.settings.job_retries
        return most if isinstance(error, Busy | EngineTimeout) else min(most, 1)


class Streak:
    """Holds back records with an engine's error, until another item shows that the engine works.

    If the run fails first, they are not finished, and a resumed run does them again. There they
    no longer count, or a row of bad pages would stop the job for good.
    """

    def __init__(self, scratch: Path, has_finished_items: bool) -> None:
        self._file = scratch / "failed-before.txt"
        self._failed_before = set(self._file.read_text().split() if self._file.exists() else ())
        self._engine_has_worked = has_finished_items
        self._held: list[RecordRow] = []
        self._new_errors: list[EngineError] = []
        self._last_error: EngineError | None = None

    def finished(self, record: RecordRow, attempts: Attempts) -> list[RecordRow]:
        """The records that may now be stored. Raises the error that is one too many."""
        if not (error := attempts.error):
            self._engine_has_worked |= attempts.answered
            return [*self._release(), record] if attempts.answered else [record]
        self._held.append(record)
        self._last_error = error
        if record.key not in self._failed_before:
            self._new_errors.append(error)
        if len(self._new_errors) >= MAX_IN_A_ROW:
            raise self._failure(error)
        return []

    def rest(self) -> list[RecordRow]:
        """After the last item. A timeout with no answer after it may well be an outage."""
        timed_out = any(isinstance(error, EngineTimeout) for error in self._new_errors)
        if self._last_error and (timed_out or not self._engine_has_worked):
            raise self._failure(self._last_error)
        return self._release()

    def _release(self) -> list[RecordRow]:
        held, self._held, self._new_errors, self._last_error = self._held, [], [], None
        return held

    def _failure(self, error: EngineError) -> EngineError:
        self._file.write_text("\n".join(self._failed_before | {row.key for row in self._held}))
        message = (
            f"A model failed on the latest items, {len(self._held):,} in a row. Resume the job to "
            f"try them again. The last error: {error}"
        )
        return type(error)(message, code=error.code)
