"""What is known of one request, gathered as it goes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol


class Tokens(Protocol):
    @property
    def prompt_tokens(self) -> int: ...
    @property
    def cached_tokens(self) -> int: ...
    @property
    def completion_tokens(self) -> int: ...


class Coded(Protocol):
    @property
    def code(self) -> str: ...


@dataclass
class Visit:
    id: str = ""
    method: str = ""
    route: str = ""  # the template, never the path
    status: int = 499  # until a reply begins: the caller has left
    seconds: float = 0
    error: str | None = None  # its code; a stream can fail after a 200
    stages: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # seconds
    fallbacks: list[str] = field(default_factory=list)  # the warnings' codes
    answers: list[str] = field(default_factory=list)  # their statuses
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0

    def add_result(
        self,
        usage: Tokens,
        warnings: Iterable[Coded],
        timings_ms: Mapping[str, float],
        status: str | None = None,
    ) -> None:
        self.prompt_tokens += usage.prompt_tokens
        self.cached_tokens += usage.cached_tokens
        self.completion_tokens += usage.completion_tokens
        self.fallbacks += (warning.code for warning in warnings)
        self.answers += [status] if status else []
        for stage, milliseconds in timings_ms.items():
            if milliseconds and stage != "total":
                # Here `read` is the file's fetching and decoding, which OCR's time would drown.
                self.stages["read_text" if stage == "read" else stage] += milliseconds / 1000


_current: ContextVar[Visit] = ContextVar("visit")


def current_visit() -> Visit:
    """Outside a request, one that nobody reads."""
    return _current.get(None) or Visit()


@contextmanager
def visiting(visit: Visit) -> Iterator[None]:
    token = _current.set(visit)
    try:
        yield
    finally:
        _current.reset(token)
