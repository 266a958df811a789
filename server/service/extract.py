"""A schema's fields, from a whole file."""

import asyncio
from contextlib import aclosing

from ...pipelines.documents.extraction import pipeline
from ...pipelines.documents.extraction.results import Extraction
from ...pipelines.documents.extraction.schema import parse
from ...pipelines.events import Notice, Progress
from ...pipelines.pages.documents import Document
from ...pipelines.visual_cot import VisionModel
from ..monitoring.visits import current_visit
from ..schemas.common import ProgressBody, WarningBody, new_id
from ..schemas.extract import ExtractReply, ExtractRequest
from .answer import field_bodies
from .events import Events
from .resources import Resources


async def extract(body: ExtractRequest, resources: Resources) -> Events:
    root = await asyncio.to_thread(parse, body.definition)  # first, since it costs least
    async with resources.images.open(body.image, body.page) as document:
        model = await resources.pool.model(body.model)
        async with aclosing(pipeline.extract(model, document, root, resources.desk)) as events:
            async for event in events:
                match event:
                    case Progress():
                        yield "progress", ProgressBody.model_validate(event)
                    case Notice():
                        yield "warning", WarningBody.model_validate(event)
                    case Extraction():
                        yield "result", _extracted(model, await _pages(document), event)


def _extracted(model: VisionModel, pages: int, found: Extraction) -> ExtractReply:
    visit = current_visit()
    visit.add_result(found.usage, found.warnings, vars(found.timings))
    visit.answers += (field.status for field in found.fields.values())
    about = {"id": new_id("extract"), "model": model.engine.name, "pages": pages}
    bodies = {"fields": field_bodies(found.fields), "timings_ms": found.timings}
    return ExtractReply.model_validate(vars(found) | about | bodies)


async def _pages(document: Document) -> int:
    """A lone page is drawn already, and knows its file."""
    first, *others = document.numbers
    return len(document.numbers) if others else (await document.page(first)).count
