"""Both passes, the first alone, and the sampler alone."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request, Response

from ....models.data_urls import data_url
from ....models.engine import Delta, Message, Picture
from ....pipelines import visual_cot
from ....pipelines.boxes import Box
from ....pipelines.events import Notice
from ....pipelines.pages.decoder import Page
from ....pipelines.visual_cot import Answer, Location, Step, VisionModel
from ....pipelines.visual_cot.dialects import VISCOT
from ....pipelines.visual_cot.locators import within
from ...runtime import CurrentRuntime, Runtime
from ...schemas.answer import (
    AnswerReply,
    AnswerRequest,
    LocateReply,
    LocateRequest,
    SampleReply,
    SampleRequest,
    StepBody,
    TokenBody,
    overlay_url,
)
from ...schemas.common import WarningBody, new_id
from ..bodies import FormRoute, form_docs
from ..replies import Named, attended, reply

router = APIRouter(prefix="/v1", tags=["visual CoT"], route_class=FormRoute)

_QUESTION_FORM = form_docs(question="What is the total?")


@router.post(
    "/answer",
    response_model=AnswerReply,
    responses={200: {"content": {"text/event-stream": {}}}},
    openapi_extra=_QUESTION_FORM,
)
async def answer(body: AnswerRequest, request: Request, runtime: CurrentRuntime) -> Response:
    """Find the region that the question is about, crop it, and answer from both."""
    return await reply(request, _answering(body, runtime), stream=body.stream)


@router.post("/locate", openapi_extra=_QUESTION_FORM)
async def locate(body: LocateRequest, request: Request, runtime: CurrentRuntime) -> LocateReply:
    """Pass 1 alone: the box for a question, or for a referring expression."""
    page = await attended(request, runtime.images.read(body.image, body.page))
    model = await attended(request, runtime.model(body.model))
    messages = [Message.user(Picture(page.image), body.question or body.expression or "")]
    work = visual_cot.locate(model, messages, body.to_options(), body.expression is not None)
    found = await attended(request, work)
    steps = [found.step] if found.step else []
    return LocateReply(
        box=found.step.box.pixels() if found.step else None,
        region=found.step.region.pixels() if found.step else None,
        **await asyncio.to_thread(_evidence, model, page, found, steps, body.include),
    )


@router.post("/sample", openapi_extra=form_docs(box="[610, 1202, 702, 1240]"))
async def sample(body: SampleRequest, request: Request, runtime: CurrentRuntime) -> SampleReply:
    """The visual sampler alone: the region that would be cut for a box. It needs no model."""
    page = await attended(request, runtime.images.read(body.image, body.page))
    model = runtime.served.loaded
    least, warnings = (model.dialect if model else VISCOT).least_crop, list(page.warnings)
    if model is None and body.min_size is None and body.expand:
        message = f"No model is loaded, so min_size is the paper's {least}."
        warnings.append(Notice("default_min_size", message))
    box, size = Box(*body.box), page.image.size
    # Like the authors' sampler, this sizes the square by all of a box that sticks out.
    region = Box.union([within(box, size), body.to_sampler().region(box, size, least)]).pixels()
    crop = await asyncio.to_thread(lambda: data_url(page.image.crop(region)))
    return SampleReply.model_validate(
        {
            "region": region,
            "crop": crop,
            "image": page.image,
            "pages": page.count,
            "warnings": warnings,
        }
    )


async def _answering(body: AnswerRequest, runtime: Runtime) -> AsyncGenerator[Named]:
    page = await runtime.images.read(body.image, body.page)
    model = await runtime.model(body.model)
    unsent = list(page.warnings)  # held until the pipeline has accepted the request
    async with aclosing(visual_cot.ask(model, page.image, body.question, body.to_options())) as run:
        async for event in run:
            while unsent:
                yield "warning", WarningBody.model_validate(unsent.pop(0))
            match event:
                case Step() if body.stream:
                    yield "step", await asyncio.to_thread(StepBody.of, event, body.include)
                case Notice():
                    yield "warning", WarningBody.model_validate(event)
                case Delta() if event.text:
                    yield "token", TokenBody(text=event.text)
                case Answer(text=text, confidence=confidence, steps=steps):
                    rest = await asyncio.to_thread(
                        _evidence, model, page, event, steps, body.include
                    )
                    yield "result", AnswerReply(answer=text, confidence=confidence, **rest)


def _evidence(
    model: VisionModel,
    page: Page,
    result: Answer | Location,
    steps: Sequence[Step],
    include: Collection[str],
) -> dict[str, Any]:
    """The fields that both replies have."""
    return {
        "id": new_id("answer" if isinstance(result, Answer) else "locate"),
        "model": model.engine.name,
        "image": page.image,
        "steps": [StepBody.of(step, include) for step in steps],
        "overlay": overlay_url(page.image, steps, include),
        "warnings": page.warnings + result.warnings,
        "usage": result.usage,
        "timings_ms": result.timings,
    }
