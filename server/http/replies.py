"""A service's events as a response, for as long as the caller waits for it."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.exceptions import HTTPException

from ..pool.traffic import Traffic
from ..service.errors import describe
from ..service.events import Events, Named, result_in

Result = TypeVar("Result")

MAY_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


async def reply(request: Request, events: Events, *, stream: bool) -> Response:
    if stream:
        return await streamed(request, events, may_finish=True)
    result = await attended(request, result_in(events))
    return Response(result.model_dump_json(), media_type="application/json")


async def streamed(request: Request, events: Events, *, may_finish: bool = False) -> Response:
    """The first event is awaited before the headers, so that bad input still gets its status.

    When the server stops, a stream ends at once with an `error`, unless it `may_finish`.
    """
    first = await attended(request, anext(events))

    async def following() -> Named | None:
        async with _traffic(request).until_stop(may_finish=may_finish):
            return await anext(events, None)

    async def forward() -> AsyncGenerator[ServerSentEvent]:
        async with aclosing(events):
            yield _sent(*first)
            try:
                while event := await following():
                    yield _sent(*event)
            except Exception as error:
                yield _sent("error", describe(error)[1])

    # Without a grace period, the library would cut every stream off at the signal.
    return EventSourceResponse(forward(), sep="\n", shutdown_grace_period=math.inf)


async def attended(request: Request, work: Awaitable[Result]) -> Result:
    """Do the work only while the caller waits for it. Cancelling it frees the engine."""

    async def disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task, watcher = asyncio.ensure_future(work), asyncio.ensure_future(disconnect())
    try:
        async with _traffic(request).until_stop(may_finish=True):
            await asyncio.wait([task, watcher], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        raise HTTPException(499, "The caller has left.")
    finally:
        task.cancel()
        watcher.cancel()


def _traffic(request: Request) -> Traffic:
    return request.app.state.runtime.resources.traffic


def _sent(name: str | None, data: BaseModel | str) -> ServerSentEvent:
    text = data if isinstance(data, str) else data.model_dump_json()
    return ServerSentEvent(text, event=name, sep="\n")
