"""A question about a whole file: find the pages that matter, and answer there."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import astuple, dataclass, replace
from typing import Generic, TypeVar

from ...models.engine import Delta, Message, Picture, Usage
from .. import visual_cot
from ..events import Notice, Progress, result_of
from ..pages.decoder import Page
from ..pages.documents import Document
from ..pages.words import spaced
from ..visual_cot import Aids, Answer, Location, Options, Step, Timings, VisionModel
from ..visual_cot.pipeline import Event
from .desk import Desk
from .search import Hit, Ranking

MOST_TRIES = 3  # pages, and as many again once OCR has read those that it had left
_LIKELY = 4  # how far a page's score may lie below the best one's
_CLEAR = 0.7  # the share of the odds that a page needs for its answer to be `verified`

Result = TypeVar("Result", Answer, Location)


@dataclass(frozen=True)
class _Try(Generic[Result]):
    page: Page
    result: Result
    events: Sequence[Step | Delta] = ()  # held back, since a later page may be the answer's
    rivals: Sequence[Hit] = ()  # the pages that were not tried, scored against this one


async def page_for(
    document: Document, question: str, desk: Desk
) -> AsyncGenerator[Progress | Notice | Page]:
    """Ends with the best page."""
    async with aclosing(desk.finder.ranked(document, question)) as events:
        async for event in events:
            yield await document.page(event.numbers[0]) if isinstance(event, Ranking) else event


def ask(
    model: VisionModel, document: Document, question: str, options: Options, desk: Desk
) -> AsyncGenerator[Progress | Page | Event]:
    """As `visual_cot.ask`. The answer's page comes before its steps."""

    def passes(page: Page, asked: str, aids: Aids) -> AsyncGenerator[Event]:
        return visual_cot.ask(model, page.image, asked, options, aids)

    return through(passes, document, question, options, desk)


async def through(
    passes: Callable[[Page, str, Aids], AsyncGenerator[Event]],
    document: Document,
    question: str,
    options: Options,
    desk: Desk,
) -> AsyncGenerator[Progress | Page | Event]:
    """`ask`, for a caller with its own way to answer on one page, as a chat has."""
    if page := await _only_page(document, options):
        yield page
        async with aclosing(passes(page, question, desk.aids(page))) as events:
            async for event in events:
                yield event
        return

    async def on(page: Page, hit: Hit, asked: str) -> _Try[Answer]:
        aids = replace(desk.aids(page), passages=hit.passages[:2] if hit.odds is not None else ())
        async with aclosing(passes(page, asked, aids)) as events:
            *held, answer = [event async for event in events]
        assert isinstance(answer, Answer)
        return _Try(page, answer, [each for each in held if isinstance(each, Step | Delta)])

    async with aclosing(_tries(document, question, desk, on)) as tries:
        while not isinstance(best := await anext(tries), _Try):
            yield best
    for event in (best.page, *best.result.warnings, *best.events):
        yield event
    yield _beside(best.result, best.rivals)


async def locate(
    model: VisionModel,
    document: Document,
    words: str,
    options: Options,
    is_expression: bool,
    desk: Desk,
) -> tuple[Page, Location]:
    async def on(page: Page, _: Hit | None, asked: str) -> _Try[Location]:
        messages, aids = [Message.user(Picture(page.image), asked)], desk.aids(page)
        return _Try(page, await visual_cot.locate(model, messages, options, is_expression, aids))

    if page := await _only_page(document, options):
        best = await on(page, None, words)
    else:
        best = await result_of(_tries(document, words, desk, on), _Try)
    return best.page, best.result


async def _only_page(document: Document, options: Options) -> Page | None:
    """A caller's box is in one page's pixels. Without a `page`, those are the first's."""
    if len(document.numbers) == 1:
        return await document.page(document.numbers[0])
    return await asyncio.to_thread(document.draw, None) if options.box else None


async def _tries(
    document: Document,
    question: str,
    desk: Desk,
    on: Callable[[Page, Hit, str], Awaitable[_Try[Result]]],
) -> AsyncGenerator[Progress | _Try[Result]]:
    """Ends with the first likely page that has an answer, or else the likeliest."""
    started, best, results = time.perf_counter(), None, dict[int, Result]()
    for thorough in (False, True):
        notices: list[Notice] = []
        async with aclosing(desk.finder.ranked(document, question, thorough)) as events:
            while not isinstance(ranking := await anext(events), Ranking):
                if isinstance(ranking, Notice):
                    notices.append(ranking)
                else:
                    yield ranking
        likely = [hit for hit in _likely(ranking) if hit.number not in results]
        for done, hit in enumerate(likely):
            yield Progress("answering", done, len(likely))
            latest = await on(await document.page(hit.number), hit, ranking.question)
            results[hit.number] = latest.result
            if latest.result.status != "not_found":
                untried = (each for each in ranking.hits if each.number not in results)
                rivals = [replace(each, score=each.score - hit.score) for each in untried]
                best = replace(latest, rivals=rivals)
                break
            best = best or latest
        assert best
        if best.result.status != "not_found" or not ranking.has_more:
            usage = sum((each.usage for each in results.values()), Usage())
            timings = _summed([each.timings for each in results.values()], started)
            warnings = (*notices, *best.result.warnings)
            result = replace(best.result, usage=usage, timings=timings, warnings=warnings)
            yield replace(best, result=result)
            return


def _likely(ranking: Ranking) -> list[Hit]:
    first, *others = ranking.hits[:MOST_TRIES]
    return [first, *(h for h in others if ranking.is_named or h.score >= first.score - _LIKELY)]


def _beside(answer: Answer, rivals: Sequence[Hit]) -> Answer:
    """A page proves what it prints, but not that it is the page that was meant."""
    value = spaced(answer.text)
    others = (hit for hit in rivals if value not in spaced(" ".join(hit.passages[:3])))
    share = 1 / (1 + sum(math.exp(hit.score) for hit in others if hit.score > -2 * _LIKELY))
    status = "unverified" if answer.status == "verified" and share < _CLEAR else answer.status
    return replace(
        answer, status=status, confidence=answer.confidence and answer.confidence * share
    )


def _summed(parts: Sequence[Timings], started: float) -> Timings:
    """The search counts as reading."""
    summed = Timings(*map(sum, zip(*map(astuple, parts), strict=True)))
    total = (time.perf_counter() - started) * 1000
    return replace(summed, read=summed.read + total - summed.total, total=total)
