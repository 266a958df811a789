"""A question on a file's likely pages in turn, until one has an answer that no other could beat."""

import math
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import astuple, dataclass, replace
from typing import Generic, TypeVar

from ...models.engine import Delta, Usage
from ..events import Notice, Progress
from ..grounding import Need
from ..pages.decoder import Page
from ..pages.documents import Document
from ..pages.words import NO_WORDS, spaced
from ..visual_cot import Aids, Answer, Location, Step, Timings
from .desk import Desk
from .search import Hit, Ranking

MOST_TRIES = 3  # pages, and as many again once OCR has read those that it had left
_LIKELY = 4  # how far a page's score may lie below the best one's
_SURE = 3  # what a sure answer adds to its page's score
_WILD = 1 / 3  # the confidence that an answer needs once a likelier page has none
_CLEAR = 0.7  # the share of the odds that a page needs for its answer to be `verified`

Result = TypeVar("Result", Answer, Location)
Aside = Step | Notice | Delta
Passes = Callable[[Page, str, Aids], AsyncGenerator[Aside | Result]]


@dataclass(frozen=True, eq=False)
class _Try(Generic[Result]):
    hit: Hit
    held: list[Page | Aside]
    result: Result


class Tries(Generic[Result]):
    def __init__(
        self, passes: Passes[Result], document: Document, question: str, desk: Desk
    ) -> None:
        self._passes: Passes[Result] = passes
        self._document, self._question, self._desk = document, question, desk
        self._tries: list[_Try[Result]] = []
        self._started = time.perf_counter()

    async def events(self) -> AsyncGenerator[Progress | Page | Aside | Result]:
        """Those of the best page whose result stands, or else of the likeliest.

        They are held back for as long as another page may take its place.
        """
        for thorough in (False, True):
            notices: list[Notice] = []
            search = self._desk.finder.ranked(self._document, self._question, thorough)
            async with aclosing(search):
                while not isinstance(ranking := await anext(search), Ranking):
                    if isinstance(ranking, Notice):
                        notices.append(ranking)
                    else:
                        yield ranking
            async with aclosing(self._in_turn(ranking)) as events:
                async for event in events:
                    yield event
            if self._standing or not ranking.has_more:
                chosen = max(self._standing, key=_worth, default=self._tries[0])
                notices = [each for each in notices if each not in chosen.result.warnings]
                for event in (*chosen.held, *notices):
                    yield event
                yield self._result(chosen, ranking, notices)
                return

    @property
    def _standing(self) -> list[_Try[Result]]:
        return [each for each in self._tries if _stands(each.result, each is self._tries[0])]

    async def _in_turn(self, ranking: Ranking) -> AsyncGenerator[Progress | Page | Aside]:
        """For as long as a sure answer on the next page would beat the best so far."""
        tried = {each.hit.number for each in self._tries}
        likely = [hit for hit in _likely(ranking) if hit.number not in tried]
        is_only = not tried and len(likely) == 1 and not ranking.has_more
        for done, hit in enumerate(likely):
            if any(_worth(each) >= hit.score + _SURE for each in self._standing):
                return
            yield Progress("answering", done, len(likely))
            held: list[Page | Aside] = []
            async with aclosing(self._on(hit, ranking)) as events:
                async for event in events:
                    if not isinstance(event, Page | Aside):
                        self._tries.append(_Try(hit, held, event))
                    elif is_only:
                        yield event
                    else:
                        held.append(event)

    async def _on(self, hit: Hit, ranking: Ranking) -> AsyncGenerator[Page | Aside | Result]:
        yield (page := await self._document.page(hit.number))
        aids = self._desk.aids(page)
        if hit.odds is not None:  # a page that seems to answer is excused what other pages print
            in_file = ranking.in_file if hit.odds > 0 else ()
            aids = replace(aids, passages=hit.passages[:2], in_file=in_file)
        async with aclosing(self._passes(page, ranking.question, aids)) as events:
            async for event in events:
                yield event

    def _result(self, chosen: _Try[Result], ranking: Ranking, notices: Sequence[Notice]) -> Result:
        """With what all tries have cost. The search counts as reading."""
        result, every = chosen.result, [each.result for each in self._tries]
        usage = sum((each.usage for each in every), Usage())
        summed = Timings(*map(sum, zip(*(astuple(each.timings) for each in every), strict=True)))
        total = (time.perf_counter() - self._started) * 1000
        timings = replace(summed, read=summed.read + total - summed.total, total=total)
        result = replace(
            result, usage=usage, timings=timings, warnings=(*result.warnings, *notices)
        )
        weak = (each for each in self._tries if not _stands(each.result, is_first=False))
        ruled_out = {each.hit.number for each in (chosen, *weak)}
        others = [hit for hit in ranking.hits if hit.number not in ruled_out]
        return _beside(result, chosen.hit, others) if isinstance(result, Answer) else result


def _likely(ranking: Ranking) -> list[Hit]:
    """A description is never `not_found`, so one page is all that it needs."""
    first, *others = ranking.hits[:MOST_TRIES]
    if Need.of(ranking.question, NO_WORDS).way == "seen":
        return [first]
    return [first, *(h for h in others if ranking.is_named or h.score >= first.score - _LIKELY)]


def _worth(each: _Try[Result]) -> float:
    """A verified answer counts as sure, and so does a box."""
    if isinstance(result := each.result, Answer) and result.status != "verified":
        return each.hit.score + _SURE * (result.confidence or 0)
    return each.hit.score + _SURE


def _stands(result: Answer | Location, is_first: bool) -> bool:
    """A model that is asked of page after page makes something up in the end."""
    is_wild = isinstance(result, Answer) and (result.confidence or 0) < _WILD
    return result.status != "not_found" and (is_first or not is_wild)


def _beside(answer: Answer, own: Hit, others: Sequence[Hit]) -> Answer:
    """A page proves what it prints, but not that it is the page that was meant."""
    if answer.status == "not_found":
        return answer
    value = spaced(answer.text)
    rivals = (hit for hit in others[:8] if value not in spaced(" ".join(hit.passages[:3])))
    share = 1 / (1 + sum(math.exp(hit.merit - own.merit) for hit in rivals))
    status = "unverified" if share < _CLEAR else answer.status
    return replace(
        answer, status=status, confidence=answer.confidence and answer.confidence * share
    )
