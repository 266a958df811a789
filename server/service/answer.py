"""Both passes, the first alone, and the sampler alone."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from PIL.Image import Image

from ...models.data_urls import data_url
from ...models.engine import Capability, Decoding, Delta, require
from ...pipelines.boxes import Box
from ...pipelines.documents import asking
from ...pipelines.documents.extraction import shaping
from ...pipelines.documents.extraction.results import Field
from ...pipelines.documents.extraction.shaping import Shaped
from ...pipelines.events import Notice, Progress
from ...pipelines.grounding import Evidence
from ...pipelines.overlay import overlay, shown
from ...pipelines.pages.decoder import Page
from ...pipelines.visual_cot import Answer, Location, Options, Step, VisionModel, resolve
from ...pipelines.visual_cot.dialects import VISCOT
from ...pipelines.visual_cot.locators.controls import within
from ..monitoring.visits import current_visit
from ..schemas.answer import (
    AnswerReply,
    AnswerRequest,
    EvidenceBody,
    FieldBody,
    LocateReply,
    LocateRequest,
    SampleReply,
    SampleRequest,
    StepBody,
    TokenBody,
)
from ..schemas.common import ProgressBody, WarningBody, new_id
from .events import Events
from .options import answer_options, locating_options, sampler_of
from .resources import Resources


async def answer(body: AnswerRequest, resources: Resources) -> Events:
    async with resources.images.open(body.image, body.page) as document:
        model, options = await resources.pool.model(body.model), answer_options(body)
        check(model, options, resources)
        asked = shaping.ask(model, document, body.question, options, resources.desk)
        async with aclosing(asked), aclosing(_bodies(asked, model, body)) as events:
            async for event in events:
                yield event


async def locate(body: LocateRequest, resources: Resources) -> LocateReply:
    async with resources.images.open(body.image, body.page) as document:
        model = await resources.pool.model(body.model)
        options = locating_options(body, Decoding(seed=body.seed))
        check(model, options, resources)
        words, is_expression = body.question or body.expression or "", body.expression is not None
        page, found = await asking.locate(
            model, document, words, options, is_expression, resources.desk
        )
    return await asyncio.to_thread(_located, model, page, found, body.include)


async def sample(body: SampleRequest, resources: Resources) -> SampleReply:
    page = await resources.images.read(body.image, body.page)
    model = resources.pool.served.loaded
    least, warnings = (model.dialect if model else VISCOT).least_crop, list(page.warnings)
    if model is None and body.min_size is None and body.expand:
        message = f"No model is loaded, so min_size is the paper's {least}."
        warnings.append(Notice("default_min_size", message))
    box, size = Box(*body.box), page.image.size
    # Like the authors' sampler, this sizes the square by all of a box that sticks out.
    region = Box.union([within(box, size), sampler_of(body).region(box, size, least)]).pixels()
    crop = await asyncio.to_thread(lambda: data_url(page.image.crop(region)))
    about = {"image": page.image, "pages": page.count, "warnings": warnings}
    return SampleReply.model_validate({"region": region, "crop": crop, **about})


def check(model: VisionModel, options: Options, resources: Resources) -> None:
    """Refuse what can't be done before a search, which may be long and begins a stream."""
    resolve(model, options, resources.aids())
    require(model.engine, Capability.IMAGES, param="image", instead="Serve a vision model.")


def step_body(step: Step, include: Collection[str]) -> StepBody:
    crop = data_url(step.crop) if "crop" in include else None
    places = {"box": step.box.pixels(), "region": step.region.pixels(), "crop": crop}
    return StepBody.model_validate(vars(step) | places)


def evidence_body(evidence: Evidence) -> EvidenceBody:
    return EvidenceBody.model_validate(vars(evidence) | {"box": evidence.box.pixels()})


def field_bodies(fields: Mapping[str, Field]) -> dict[str, FieldBody]:
    return {
        pointer: FieldBody(
            status=field.status,
            confidence=field.confidence,
            evidence=[evidence_body(each) for each in field.evidence],
        )
        for pointer, field in fields.items()
    }


def fields_of(answer: Answer) -> dict[str, FieldBody]:
    return field_bodies(answer.fields) if isinstance(answer, Shaped) else {}


def overlay_url(
    image: Image, boxes: Sequence[Box], steps: Sequence[Step], include: Collection[str]
) -> str | None:
    if "overlay" not in include:
        return None
    drawn = overlay(image, boxes, [step.region for step in steps])
    return data_url(drawn, "jpeg" if max(drawn.size) <= 65_500 else "png")  # JPEG's longest side


async def _bodies(events: AsyncIterator[object], model: VisionModel, body: AnswerRequest) -> Events:
    page, unsent = None, []
    async for event in events:
        if isinstance(event, Page):  # its warnings wait until the pipeline has accepted the request
            page, unsent = event, list(event.warnings)
            continue
        while unsent:
            yield "warning", WarningBody.model_validate(unsent.pop(0))
        match event:
            case Progress():
                yield "progress", ProgressBody.model_validate(event)
            case Step() if body.stream:
                yield "step", await asyncio.to_thread(step_body, event, body.include)
            case Notice():
                yield "warning", WarningBody.model_validate(event)
            case Delta() if event.text:
                yield "token", TokenBody(text=event.text)
            case Answer() if page:
                yield "result", await asyncio.to_thread(_answered, model, page, event, body.include)


def _answered(
    model: VisionModel, page: Page, answer: Answer, include: Collection[str]
) -> AnswerReply:
    found = (each.box for each in answer.evidence if each.page == page.number)
    boxes = shown(answer.status, found, (step.box for step in answer.steps))
    return AnswerReply(
        id=new_id("answer"),
        answer=answer.text,
        page=page.number,
        guess=answer.guess,
        confidence=answer.confidence,
        evidence=[evidence_body(each) for each in answer.evidence],
        fields=fields_of(answer),
        **_shared(model, page, answer, boxes, answer.steps, include),
    )


def _located(
    model: VisionModel, page: Page, found: Location, include: Collection[str]
) -> LocateReply:
    steps = [found.step] if found.step else []
    boxes = shown(found.status, found.boxes, (step.box for step in steps))
    return LocateReply(
        id=new_id("locate"),
        box=boxes[0].pixels() if boxes else None,
        region=found.step.region.pixels() if boxes and found.step else None,
        page=page.number if boxes else None,
        score=found.score,
        boxes=[box.pixels() for box in boxes],
        **_shared(model, page, found, boxes, steps, include),
    )


def _shared(
    model: VisionModel,
    page: Page,
    result: Answer | Location,
    boxes: Sequence[Box],
    steps: Sequence[Step],
    include: Collection[str],
) -> dict[str, Any]:
    """The fields that both replies have. Their figures go into the metrics and the log."""
    warnings = page.warnings + result.warnings
    current_visit().add_result(result.usage, warnings, vars(result.timings), result.status)
    return {
        "model": model.engine.name,
        "status": result.status,
        "image": page.image,
        "pages": page.count,
        "steps": [step_body(step, include) for step in steps],
        "overlay": overlay_url(page.image, boxes, steps, include),
        "warnings": warnings,
        "usage": result.usage,
        "timings_ms": result.timings,
    }
