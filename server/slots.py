"""A role's model, loaded once and off the event loop."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from ..models.errors import EngineUnavailable

Loaded = TypeVar("Loaded")

logger = logging.getLogger(__name__)


class Slot(Generic[Loaded]):
    """A failed load fails only the requests that need it, and names the setting to change."""

    def __init__(
        self, load: Callable[[], Loaded], *, name: str, setting: str, persistent: bool = False
    ) -> None:
        """A `persistent` slot keeps trying: its load is cheap, and its server may start late."""
        self._load, self._name, self._setting = load, name, setting
        self._persistent = persistent
        self._future: Future[Loaded] | None = None

    @property
    def loaded(self) -> Loaded | None:
        future = self._future
        return future.result() if future and future.done() and not future.exception() else None

    def start(self) -> Future[Loaded]:
        if self._future is None:
            self._future = Future()
            self._future.set_running_or_notify_cancel()  # a caller that leaves cancels nothing
            # A daemon, so that stopping the server needn't wait for a download.
            threading.Thread(target=self._run, args=[self._future], daemon=True).start()
        return self._future

    async def get(self) -> Loaded:
        """Wait for the model. After a failure, this tries to load it again."""
        if self._future and self._future.done() and self._future.exception():
            self._future = None
        return await asyncio.wrap_future(self.start())

    def now(self) -> Loaded:
        """The model, or at once the reason why it isn't there."""
        if not (future := self.start()).done():
            raise EngineUnavailable(f"Still loading {self._name}.", code="model_loading")
        if error := future.exception():
            if self._persistent:
                self._future = None
                self.start()
            raise EngineUnavailable(str(error), code="model_not_loaded")
        return future.result()

    def _run(self, future: Future[Loaded]) -> None:
        try:
            future.set_result(self._load())
        except Exception as error:
            reason = " ".join(str(error).split()) or repr(error)
            message = f"Could not load {self._name}: {reason} (The setting is {self._setting}.)"
            logger.error("%s", message, exc_info=logger.isEnabledFor(logging.DEBUG))
            future.set_exception(EngineUnavailable(message, code="model_not_loaded"))


class Slots:
    """Makes slots whose loads go in turn: transformers changes globals as it loads."""

    def __init__(self, first: Callable[[], Slot[Any] | None]) -> None:
        """`first` gives the slot, if any, that loads before all of these."""
        self._first, self._loading = first, threading.Lock()

    def of(self, load: Callable[[], Loaded], name: str, setting: str) -> Slot[Loaded]:
        def in_turn() -> Loaded:
            if first := self._first():
                wait([first.start()])
            with self._loading:
                return load()

        return Slot(in_turn, name=name, setting=setting)
