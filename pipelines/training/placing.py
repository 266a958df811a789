"""Where a row's answer is printed: its page, and the tight box of its words."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from ...models.errors import InputError
from ..boxes import Box
from ..datasets import Question
from ..documents.desk import Desk
from ..documents.search import Ranking
from ..documents.tries import MOST_TRIES
from ..events import Notice, result_of
from ..grounding import Need
from ..grounding.ranking import described, ranked
from ..grounding.readings import Said
from ..grounding.weights import fitted
from ..pages.decoder import read_page
from ..pages.documents import Document, Draw
from ..pages.matcher import Miss, box_of_answer
from ..pages.readers import Reading
from ..pages.words import Layout

LOOSE = 2  # a box of so many times the area of its answer's words is replaced by theirs


async def placed(
    questions: Iterable[Question], desk: Desk, max_pixels: int
) -> AsyncGenerator[Question | Notice]:
    """Each row in turn, or why it is left out."""
    draw = lru_cache(1)(partial(read_page, max_pixels=max_pixels))
    for question in questions:
        try:
            if question.is_searched:
                question = await _paged(question, desk, partial(draw, question.image))
            if question.wants_answer:
                page = await asyncio.to_thread(draw, question.image, question.page)
                question = await asyncio.to_thread(boxed, question, await desk.reader.read(page))
            yield question
        except InputError as error:
            yield Notice("question_skipped", f"{question.id} is left out. {error}")


def boxed(question: Question, reading: Reading) -> Question:
    """With the box of its answer's words, if it has none or a loose one around them."""
    reading = reading.askew() if question.box else reading
    layout, given, turn = Layout(reading.lines), question.box, reading.turn
    if not (need := Need.of(question.text, layout)).may_be_printed:
        return question  # a colour or a sum is on the page only by chance
    found = _box(layout.parted(turn.onto(given))[0] if given else layout, need, question)
    box = found and turn.back(found).clipped(turn.size)
    is_better = box and box.area and (not given or given.area >= LOOSE * box.area)
    return replace(question, box=box) if is_better else question


def _box(layout: Layout, need: Need, question: Question) -> Box | None:
    found, said = box_of_answer(layout, question.text, question.answers), Said(question.answers[0])
    if not isinstance(found, Miss):
        return found
    if found.why != "ambiguous" or len("".join(said.words)) == 1:
        return None
    # Of several places, the one that the `text` locator would zoom into.
    values = ranked(described(layout, need, {"text": said}), fitted().locate)
    return next((each.span.box for each in values if each.has("text.same")), None)


async def _paged(question: Question, desk: Desk, draw: Draw) -> Question:
    """A row about a whole file, as one about the likeliest page that prints its answer."""
    if question.evidence_page:
        return replace(question, page=question.evidence_page)
    document = await asyncio.to_thread(Document.of, question.image, None, draw)
    for query in (question.text, *question.answers[:1]):
        is_question = query == question.text
        search = desk.finder.ranked(
            document, query, thorough=not is_question, is_question=is_question
        )
        for number in (await result_of(search, Ranking)).numbers[:MOST_TRIES]:
            with suppress(InputError):  # a damaged page
                reading = await desk.reader.read(await document.page(number))
                if question.is_absent or await asyncio.to_thread(_prints, reading, question):
                    return replace(question, page=number)
    raise InputError("No page of its file prints its answer. Give its `page`.")


def _prints(reading: Reading, question: Question) -> bool:
    found = box_of_answer(Layout(reading.lines), question.text, question.answers)
    return not isinstance(found, Miss) or found.why == "ambiguous"
