"""What every pipeline can yield. Streaming forwards the events, and a plain reply folds them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")
Other = TypeVar("Other")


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


async def result_after(
    events: AsyncGenerator[object], before: type[Other], kind: type[Result]
) -> tuple[Other, Result]:
    """`result_of`, with the latest event of another kind that came before it."""
    latest = None
    async with aclosing(events):
        async for event in events:
            if isinstance(event, before):
                latest = event
            elif isinstance(event, kind) and latest is not None:
                return latest, event
    raise AssertionError(f"the pipeline ended without its {before.__name__} and {kind.__name__}")
