"""A route yields named events. A stream forwards them, and a plain reply is the `result` alone."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from typing import TypeVar

from fastapi import Request, Response
from pydantic import BaseModel
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.exceptions import HTTPException

from .errors import describe

Result = TypeVar("Result")
Named = tuple[str | None, BaseModel | str]  # an event's name, and its data


async def reply(request: Request, events: AsyncGenerator[Named], *, stream: bool) -> Response:
    if stream:
        return await streamed(request, events)
    return Response(await attended(request, _result(events)), media_type="application/json")


async def streamed(request: Request, events: AsyncGenerator[Named]) -> Response:
    """The first event is awaited before the headers, so that bad input still gets its status."""
    first = await attended(request, anext(events))

    async def forward() -> AsyncGenerator[ServerSentEvent]:
        async with aclosing(events):
            yield _sent(*first)
            try:
                async for event in events:
                    yield _sent(*event)
            except Exception as error:
                yield _sent("error", describe(error)[1])

    return EventSourceResponse(forward(), sep="\n")


async def attended(request: Request, work: Awaitable[Result]) -> Result:
    """Do the work only while the caller waits for it. Cancelling it frees the engine."""

    async def disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task, watcher = asyncio.ensure_future(work), asyncio.ensure_future(disconnect())
    try:
        await asyncio.wait([task, watcher], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        raise HTTPException(499, "The caller has left.")
    finally:
        task.cancel()
        watcher.cancel()


async def _result(events: AsyncGenerator[Named]) -> str:
    async with aclosing(events):
        async for name, data in events:
            if name == "result":
                return _json(data)
    raise AssertionError("a route's last event is its result")


def _json(data: BaseModel | str) -> str:
    return data if isinstance(data, str) else data.model_dump_json()


def _sent(name: str | None, data: BaseModel | str) -> ServerSentEvent:
    return ServerSentEvent(_json(data), event=name, sep="\n")
