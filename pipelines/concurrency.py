"""Calls that run side by side."""

import asyncio
from collections.abc import Coroutine, Iterable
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
