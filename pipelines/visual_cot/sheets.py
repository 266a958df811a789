"""A conversation's pictures as they are worked on: read, and turned the right way up."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace

from PIL.Image import Image

from ...models.engine import Completion, Decoding
from ...models.quoter import Quote
from ..boxes import Box
from ..events import Notice
from ..grounding import Evidence, Inquiry, Need
from ..grounding.learned.shortlists import Shortlist
from ..grounding.learned.wordings import lesson_for
from ..grounding.witness import Witness
from ..pages.decoder import Page
from ..pages.matcher import is_like
from ..pages.readers import Reading
from ..pages.spans import Span
from ..pages.turns import Turn, is_plain
from ..pages.words import Layout
from .conversation import Conversation
from .locators.controls import within
from .locators.phrases import thing_asked_about
from .results import Step
from .run import Run

_PAGE_LINES = 25  # with so many, a photo is of a page, whatever lies around it


@dataclass(frozen=True)
class Sheet:
    """One picture. The passes work in its turned pixels, and the caller gets its own back."""

    index: int
    page: int
    turn: Turn
    box: Box | None  # the caller's
    inquiry: Inquiry | None = None  # if it was read

    def step(self, step: Step) -> Step:
        return replace(step, box=self.back(step.box), region=self.back(step.region), page=self.page)

    def printed(self, span: Span) -> list[Evidence]:
        return [
            Evidence(
                self.back(piece.box), piece.text.strip(), piece.run.source, self.index, self.page
            )
            for piece in span.pieces
        ]

    def seen(self, step: Step) -> Evidence:
        if step.source == "detector":
            return Evidence(self.back(step.box), None, "detector", self.index, self.page)
        return Evidence(self.back(self.box or step.region), None, "zoom", self.index, self.page)

    def back(self, box: Box) -> Box:
        """A levelled page has blank corners. A box in one comes to the nearest pixels."""
        (x0, y0, x1, y1), (width, height) = self.turn.back(box), self.turn.size
        near = Box(min(x0, width - 1), min(y0, height - 1), max(x1, 1), max(y1, 1))
        return near.clipped(self.turn.size)


def is_scene(image: Image, reading: Reading) -> bool:
    """Whether it is a photo of the world."""
    return len(reading.lines) < _PAGE_LINES and not is_plain(image)


async def sheet_of(
    run: Run, conversation: Conversation, index: int, is_read: bool, box: Box | None
) -> tuple[Sheet, Conversation]:
    """Also gives the conversation, with that picture upright."""
    image, aids = conversation.pictures[index].image, run.aids
    page = aids.pages[index] if aids.pages else Page(image, 1)
    box = box and within(box, image.size)
    if not (is_read and aids.reader):
        return Sheet(index, page.number, Turn(image.size), box), conversation
    with run.timing("read"):
        reading = await aids.reader.read(page)
        reading = await asyncio.to_thread(reading.askew) if box else reading
        turn, layout = reading.turn, await asyncio.to_thread(Layout, reading.lines)
        is_a_scene = is_scene(image, reading)
        if turn != Turn(image.size):
            image = await asyncio.to_thread(turn.image, image)
            conversation = conversation.changing(index, image=image)
        own, outside = conversation.about(index), None
        if box := box and turn.onto(box):
            layout, outside = await asyncio.to_thread(layout.parted, box)
            own = own.changing(0, image=await asyncio.to_thread(image.crop, box.pixels()))

    async def ask(prompt: str, decoding: Decoding) -> Completion:
        return await run.first_pass(own.asking(prompt), decoding)

    async def ask_unseeing(prompt: str, decoding: Decoding) -> Completion:
        return await run.first_pass(own.without_pictures().asking(prompt), decoding)

    async def quote(question: str, passage: str) -> Quote | None:
        found = await aids.quote(question, passage) if aids.quote else None
        if not isinstance(found, Notice):
            return found
        run.notices.append(found)
        return None

    question = conversation.question
    is_about_thing = thing_asked_about(question) is not None
    need = Need.of(question, layout, is_about_thing, is_a_scene)
    need = _within(need, layout, aids.in_file)
    if taught := None if box else await _shortlist(run, question, layout, page.number):
        need = replace(need, way="printed")
    witness = Witness(layout, ask, ask_unseeing, quote, aids.passages)
    inquiry = Inquiry(witness, need, outside, taught)
    return Sheet(index, page.number, turn, box, inquiry), conversation


async def _shortlist(run: Run, question: str, layout: Layout, page: int) -> Shortlist | None:
    """What a lesson finds on this page, if the question was taught and the page has words."""
    if run.aids.shortlist:
        return run.aids.shortlist.on(page)
    with run.timing("locate"):
        lessons = run.model.calibration.lessons if layout.runs else ()
        lesson = await lesson_for(question, lessons, run.aids.meanings)
        return lesson and await asyncio.to_thread(Shortlist.of, lesson, {page: layout}, page)


def _within(need: Need, layout: Layout, in_file: Collection[str]) -> Need:
    """A file needn't repeat its owner or its year on each page, so a page may lack such words."""
    known = need.subject.intersection(in_file)
    elsewhere = {word for word in known if not any(is_like(t.text, word) for t in layout.tokens)}
    return replace(need, subject=need.subject - elsewhere, setting=need.setting | elsewhere)
