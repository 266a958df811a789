"""The model's thread. Requests join and leave the running batch between any two steps."""

import logging
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ...errors import EngineUnavailable, ViscotError
from .heap import release_free_memory
from .network import Network
from .request import Request

MAX_RUNNING = 32
MAX_RUNNING_BYTES = 3 << 30  # of keys and values; past it, further requests wait their turn
RELEASE_SECONDS = 5  # memory that was given back costs time to get again

logger = logging.getLogger(__name__)


class Batcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._waiting = queue.SimpleQueue[Request | None]()  # None only wakes the thread
        self._running: list[Request] = []
        self._stopping, self._released = False, time.monotonic()
        self._thread = threading.Thread(target=self._run, name="viscot-model", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> None:
        if self._stopping:
            raise EngineUnavailable("The engine has been shut down.")
        self._waiting.put(request)

    def stop(self) -> None:
        self._stopping = True
        self._waiting.put(None)
        self._thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        while not self._stopping:
            if self._has_room() and not (self._running and self._waiting.empty()):
                self._admit(self._waiting.get())
            else:
                self._step()
            self._retire()
        while not self._waiting.empty():
            self._running += filter(None, [self._waiting.get()])
        for request in self._running:
            request.fail(EngineUnavailable("The engine has been shut down."))

    def _has_room(self) -> bool:
        held = sum(request.memory.nbytes for request in self._running)
        return len(self._running) < MAX_RUNNING and held < MAX_RUNNING_BYTES

    def _admit(self, request: Request | None) -> None:
        if request is not None and not request.done:
            with _failing(request):
                request.advance(self._network.prefill(request))
                self._running.append(request)

    def _step(self) -> None:
        with _failing(*self._running):
            batch = zip(self._running, self._network.decode(self._running), strict=True)
            for request, logits in batch:
                with _failing(request):
                    request.advance(logits)

    def _retire(self) -> None:
        for request in [request for request in self._running if request.done]:
            self._running.remove(request)
            self._network.remember(request)
            if time.monotonic() - self._released > RELEASE_SECONDS:
                release_free_memory()
                self._released = time.monotonic()


@contextmanager
def _failing(*requests: Request) -> Iterator[None]:
    """An error ends these requests, not the thread."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, ViscotError):
            logger.exception("The model failed")
        for request in requests:
            request.fail(error)
