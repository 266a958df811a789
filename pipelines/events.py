"""What every pipeline can yield. Streaming forwards the events, and a plain reply folds them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Notice:
    """A warning: the work went on, but not quite as asked."""

    code: str
    message: str


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int


async def result_of(events: AsyncGenerator[object], kind: type[Result]) -> Result:
    """Run a pipeline to its last event, which is its result."""
    async with aclosing(events):
        async for event in events:
            if isinstance(event, kind):
                return event
    raise AssertionError(f"the pipeline ended without its {kind.__name__}")
