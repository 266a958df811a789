"""Calls that run side by side."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

Value = TypeVar("Value")


async def together(calls: Iterable[Coroutine[Any, Any, Value]]) -> list[Value]:
    """Gather calls, so that engines batch them. If one fails, the rest are stopped."""
    tasks = [asyncio.create_task(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def to_the_end(call: Callable[[], Value], stop: Callable[[], None] = lambda: None) -> Value:
    """On a thread that even a cancelled caller waits for, so that no write outlasts its lock.

    `stop` is called at the cancellation, for a long call that can be told to hurry.
    """
    thread = asyncio.ensure_future(asyncio.to_thread(call))
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        stop()
        await asyncio.wait([thread])
        raise
