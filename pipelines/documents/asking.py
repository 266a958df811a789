"""A question about a whole file: find the pages that matter, and answer there."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from ...models.engine import Message, Picture
from .. import visual_cot
from ..events import Notice, Progress, result_of
from ..pages.decoder import Page
from ..pages.documents import Document
from ..visual_cot import Location, Options, VisionModel
from ..visual_cot.pipeline import Event
from .desk import Desk
from .search import Ranking


async def page_for(
    document: Document, question: str, desk: Desk
) -> AsyncGenerator[Progress | Notice | Page]:
    """Ends with the best page."""
    async with aclosing(desk.finder.ranked(document, question)) as events:
        async for event in events:
            yield await document.page(event.numbers[0]) if isinstance(event, Ranking) else event


async def ask(
    model: VisionModel, document: Document, question: str, options: Options, desk: Desk
) -> AsyncGenerator[Progress | Page | Event]:
    """As `visual_cot.ask`. A page comes before the steps on it, and the last is the answer's."""
    async with aclosing(page_for(document, question, desk)) as events:
        while not isinstance(page := await anext(events), Page):
            yield page
    yield page
    asking = visual_cot.ask(model, page.image, question, options, desk.aids(page))
    async with aclosing(asking) as events:
        async for event in events:
            yield event


async def locate(
    model: VisionModel,
    document: Document,
    words: str,
    options: Options,
    is_expression: bool,
    desk: Desk,
) -> tuple[Page, Location]:
    page = await result_of(page_for(document, words, desk), Page)
    messages = [Message.user(Picture(page.image), words)]
    return page, await visual_cot.locate(model, messages, options, is_expression, desk.aids(page))
