"""How a benchmark calls its models. Whoever runs it decides what an error costs."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from ...models.errors import ViscotError

Result = TypeVar("Result")


class Attempt(Protocol):
    async def __call__(self, call: Callable[[], Awaitable[Result]], /) -> Result | ViscotError:
        """Make the call, perhaps again. An error that is returned is recorded in place of its
        result, and one that is raised ends the run."""
        ...
