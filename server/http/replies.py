"""A route yields named events. A stream forwards them, and a plain reply is the `result` alone."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from typing import TypeVar

from fastapi import Request, Response
from pydantic import BaseModel
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.exceptions import HTTPException

from ...pipelines.visual_cot import Answer, Location
from ..monitoring.visits import current_visit
from ..pool.traffic import Traffic
from ..schemas.answer import AnswerReply
from ..schemas.infill import InfillReply
from ..service.errors import describe

Result = TypeVar("Result")
Named = tuple[str | None, BaseModel | str]  # an event's name, and its data


async def reply(request: Request, events: AsyncGenerator[Named], *, stream: bool) -> Response:
    if stream:
        return await streamed(request, events, may_finish=True)
    return Response(await attended(request, _result(events)), media_type="application/json")


async def streamed(
    request: Request, events: AsyncGenerator[Named], *, may_finish: bool = False
) -> Response:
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
            account(task.result())
            return task.result()
        raise HTTPException(499, "The caller has left.")
    finally:
        task.cancel()
        watcher.cancel()


def account(result: object) -> None:
    """Put a result's figures in the metrics and the log. Anything else is passed over."""
    visit = current_visit()
    match result:
        case Answer() | Location():
            visit.add_result(result.usage, result.warnings, vars(result.timings))
        case AnswerReply():
            visit.add_result(result.usage, result.warnings, dict(result.timings_ms))
        case InfillReply():
            visit.add_result(result.usage, result.warnings, {})


def _traffic(request: Request) -> Traffic:
    return request.app.state.runtime.traffic


async def _result(events: AsyncGenerator[Named]) -> str:
    async with aclosing(events):
        async for name, data in events:
            if name == "result":
                account(data)
                return _json(data)
    raise AssertionError("a route's last event is its result")


def _json(data: BaseModel | str) -> str:
    return data if isinstance(data, str) else data.model_dump_json()


def _sent(name: str | None, data: BaseModel | str) -> ServerSentEvent:
    account(data)
    return ServerSentEvent(_json(data), event=name, sep="\n")
