"""What a service yields. A stream forwards each event, and a plain reply is the `result` alone."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from pydantic import BaseModel

Named = tuple[str | None, BaseModel | str]  # an event's name, and its data
Events = AsyncGenerator[Named]


async def result_in(events: Events) -> BaseModel:
    async with aclosing(events):
        async for name, data in events:
            if name == "result" and isinstance(data, BaseModel):
                return data
    raise AssertionError("a service's last event is its result")
