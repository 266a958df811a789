"""The model's thread. Requests join and leave the running batch between any two steps."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ... import cores
from ...errors import EngineDead, EngineUnavailable, ViscotError
from .drafts import STEP_TOKENS
from .heap import release_free_memory
from .network import Network
from .request import Request

MAX_RUNNING = 32
MAX_RUNNING_BYTES = 3 << 30  # of keys and values; past it, further requests wait their turn
SHARED_TOKENS = 256  # of prompts in one step. A longer one goes alone, as memory may not do.
_START = 24  # tokens. Of prompts that start alike, the first is read before the others.
IDLE_SECONDS = 5  # after which freed memory is given back

logger = logging.getLogger(__name__)


class Batcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._waiting = queue.SimpleQueue[Request | None]()  # None only wakes the thread
        self._running: list[Request] = []
        self._stopping = False
        self._door = threading.Lock()  # no request gets in once the last have been failed
        self.death: str | None = None
        self._thread = threading.Thread(target=self._run, name="viscot-model", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> None:
        with self._door:
            if self._stopping:
                raise self._refusal()
            self._waiting.put(request)

    def stop(self) -> None:
        self._stopping = True
        self._waiting.put(None)
        self._thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        try:
            while not self._stopping:
                if self._has_room() and not (self._running and self._waiting.empty()):
                    self._admit(self._next())
                else:
                    self._step(self._running)
                self._retire()
        except BaseException as error:
            self._die(error)
        with self._door:
            self._stopping = True
        while not self._waiting.empty():
            self._running += filter(None, [self._waiting.get()])
        for request in self._running:
            request.fail(self._refusal())

    def _next(self) -> Request | None:
        if self._waiting.empty():
            cores.dismiss_helpers()
        try:
            return self._waiting.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            release_free_memory()
            return None

    def _refusal(self) -> EngineUnavailable:
        return EngineDead(self.death) if self.death else EngineUnavailable("The engine is closed.")

    def _has_room(self) -> bool:
        held = sum(request.nbytes for request in self._running)
        return len(self._running) < MAX_RUNNING and held < MAX_RUNNING_BYTES

    def _admit(self, request: Request | None) -> None:
        if request is None or request.done:
            return
        prompts = [each for each in self._running if each.is_reading]
        is_full = sum(len(each.unread) for each in prompts) > SHARED_TOKENS
        is_alike = any(each.ids[:_START] == request.ids[:_START] for each in prompts)
        if is_full or is_alike or (prompts and request.views):  # a picture would keep them waiting
            self._step(self._running)
        cores.take_helpers()
        with self._failing(request):
            if (logits := self._network.prefill(request)) is not None:
                request.advance(logits)
            self._network.remember(request)
            self._running.append(request)
        if len(request.unread) > SHARED_TOKENS and not request.done:
            self._step([request])

    def _step(self, running: list[Request]) -> None:
        prompts = [request for request in running if request.is_reading]
        cores.take_helpers()
        with self._failing(*running):
            drafts = [request.draft(STEP_TOKENS // len(running) - 1) for request in running]
            batch = zip(running, drafts, self._network.decode(running, drafts), strict=True)
            for request, draft, logits in batch:
                with self._failing(request):
                    request.check(draft, logits)
            for request in prompts:  # at once, for the others that start as it does
                self._network.remember(request)

    def _retire(self) -> None:
        for request in [request for request in self._running if request.done]:
            self._running.remove(request)
            self._network.remember(request)

    @contextmanager
    def _failing(self, *requests: Request) -> Iterator[None]:
        """An error ends these requests, and the thread only if it has broken the device."""
        try:
            yield
        except BaseException as error:  # a panic in a Rust library is no Exception
            if not isinstance(error, ViscotError):
                logger.exception("The model failed")
                try:
                    self._network.touch_device()
                except RuntimeError as broken:
                    self._die(broken)
            for request in requests:
                request.fail(self._refusal() if self.death else error)

    def _die(self, error: BaseException) -> None:
        logger.error("The engine has died", exc_info=error)
        self.death, self._stopping = f"The engine has died ({type(error).__name__}).", True
