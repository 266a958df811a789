"""Recursive infilling."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import APIRouter, Request, Response

from ....models.errors import InputError
from ....pipelines import infilling
from ....pipelines.events import Notice, Progress
from ....pipelines.infilling import Infilled, Step, Visual
from ...runtime import CurrentRuntime, Runtime
from ...schemas.common import ProgressBody, WarningBody
from ...schemas.infill import InfillBodies, InfillReply, InfillRequest
from ..bodies import JsonRoute
from ..replies import Named, reply

router = APIRouter(prefix="/v1", tags=["infilling"], route_class=JsonRoute)


@router.post(
    "/infill", response_model=InfillReply, responses={200: {"content": {"text/event-stream": {}}}}
)
async def infill(body: InfillRequest, request: Request, runtime: CurrentRuntime) -> Response:
    """Write and illustrate the steps that are missing between those of a story or how-to."""
    return await reply(request, _infilling(body, runtime), stream=body.stream)


async def _infilling(body: InfillRequest, runtime: Runtime) -> AsyncGenerator[Named]:
    request, warnings = await _read(body, runtime)
    models = await runtime.infilling.models(request)
    for warning in warnings:
        yield "warning", WarningBody.model_validate(warning)
    bodies = InfillBodies(body.include)
    async with aclosing(infilling.infill(request, models)) as events:
        async for event in events:
            match event:
                case Progress():
                    yield "progress", ProgressBody.model_validate(event)
                case Notice():
                    yield "warning", WarningBody.model_validate(event)
                case Step() if body.stream:
                    yield "step", await asyncio.to_thread(bodies.step, event)
                case Infilled():
                    yield "result", await asyncio.to_thread(bodies.result, event, warnings)


async def _read(body: InfillRequest, runtime: Runtime) -> tuple[infilling.Request, list[Notice]]:
    """Images are decoded in turn and scaled down at once, so that an album fits in memory."""
    options, warnings = body.to_options(), list[Notice]()
    without_image = sum(not step.image for step in body.steps)
    runtime.settings.check_infill_work(options, len(body.steps), without_image)
    known: dict[str, Visual] = {}

    async def visual(source: str, param: str) -> Visual:
        if source not in known:
            try:
                page = await runtime.images.read(source, param=param)
            except InputError as error:  # say which of the many it was
                raise type(error)(f"{param}: {error}", param=param, code=error.code) from error
            warnings.extend(each for each in page.warnings if each.code != "first_page_only")
            if page.count > 1:  # said without the advice to name a page, which a step can't
                message = f"{param} has {page.count} pages or frames; the first was used."
                warnings.append(Notice("first_page_only", message))
            known[source] = await asyncio.to_thread(Visual.of, page.image)
        return known[source]

    steps = [
        Step(
            step.text, None if step.image is None else await visual(step.image, f"steps.{n}.image")
        )
        for n, step in enumerate(body.steps)
    ]
    pool = [await visual(source, f"pool.{n}") for n, source in enumerate(body.pool)]
    return infilling.Request(tuple(steps), options, tuple(pool), body.title), warnings
