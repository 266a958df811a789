"""Which of a file's pages are read for a value, and what a lesson finds on them."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from ...models.errors import InputError
from ..events import Notice, Progress
from ..grounding.learned.lessons import Lesson
from ..grounding.learned.shortlists import Shortlist
from ..pages.documents import Document
from ..pages.readers import Reading
from ..pages.words import Layout
from .desk import Desk
from .search import Ranking

FEW_PAGES = 6  # so many are all read; a longer file is searched
LIKELY = 2  # pages of a longer file for each query


async def read_for(
    document: Document, queries: Sequence[str], desk: Desk
) -> AsyncGenerator[Progress | Notice | dict[int, Reading]]:
    """Ends with the readings, by page. A file's first and last are always among them."""
    every = document.numbers
    numbers = {*every} if len(every) <= FEW_PAGES else {every[0], every[-1]}
    for query in dict.fromkeys(queries) if len(every) > FEW_PAGES else ():
        async with aclosing(desk.finder.ranked(document, query, is_question=False)) as events:
            async for event in events:
                if isinstance(event, Ranking):
                    numbers.update(event.numbers[:LIKELY])
                elif isinstance(event, Progress) or event.code != "no_matching_page":
                    yield event
    readings: dict[int, Reading] = {}
    for done, number in enumerate(sorted(numbers), 1):
        try:
            readings[number] = await desk.reader.read(await document.page(number))
        except InputError as error:
            if done == len(numbers) and not readings:
                raise
            yield Notice("pages_unreadable", f"Page {number} was left out. {error}")
        yield Progress("reading", done, len(numbers))
    yield readings


async def shortlisted(
    document: Document, lesson: Lesson, desk: Desk
) -> AsyncGenerator[Progress | Notice | Shortlist]:
    def ranked(readings: dict[int, Reading]) -> Shortlist:
        pages = {number: Layout(reading.lines) for number, reading in readings.items()}
        return Shortlist.of(lesson, pages, document.numbers[-1])

    async with aclosing(read_for(document, [lesson.query], desk)) as events:
        async for event in events:
            yield await asyncio.to_thread(ranked, event) if isinstance(event, dict) else event
