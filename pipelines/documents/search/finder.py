"""From a file and a query to its pages, best first."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from itertools import groupby

from cachetools import LRUCache

from ...events import Notice, Progress
from ...pages.documents import Document
from ...pages.readers import PageReader
from ...types import MAX_PAGES
from .clues import Clue
from .contents import Contents
from .judges import Judges
from .scoring import SURE, Hit, Scoring, in_order

KEPT_FILES, KEPT_PAGES = 16, 2 * MAX_PAGES
ROUND = 8  # pages that OCR reads before the search may end


@dataclass(frozen=True)
class Ranking:
    numbers: tuple[int, ...]  # of all the document's pages, best first
    hits: tuple[Hit, ...]  # the first of those. If the query names pages, those alone.
    question: str  # as it is asked of one page
    is_named: bool = False
    has_more: bool = False  # pages that a `thorough` search would read
    in_file: tuple[str, ...] = ()  # the query's words that any page has


class Finder:
    def __init__(self, reader: PageReader, judges: Judges) -> None:
        self._reader, self._judges = reader, judges
        self._kept = LRUCache[bytes, Contents](KEPT_PAGES, _weight)

    async def ranked(
        self, document: Document, query: str, thorough: bool = False, is_question: bool = True
    ) -> AsyncGenerator[Progress | Notice | Ranking]:
        """Pages that need OCR are read until one answers well, or all of them if `thorough`."""
        if len(numbers := document.numbers) == 1:
            yield Ranking(tuple(numbers), (Hit(numbers[0], 0),), query, is_named=True)
            return
        contents, clue = await self._contents(document), Clue.of(query)
        async with aclosing(contents.surveyed(document)) as surveyed:
            async for progress in surveyed:
                yield progress
        named = await self._named(document, contents, clue)
        if (clue.names or clue.places) and not named:
            message = "The file has no page as the question names it, so all were searched."
            yield Notice("no_such_page", message)
        asked, among = (clue.question, named) if named else (query, numbers)
        scoring = Scoring(contents.index, asked, self._judges, is_question)
        is_open = len(among) > 1 and bool(scoring.terms)

        left = set(contents.unread)  # before the hits, as other callers may read on meanwhile
        hits = await scoring.hits(among) if is_open else in_order(among)
        if is_open and not _is_good(hits[0]) and await scoring.matches_little():
            await contents.check(document, self._reader)
        left |= contents.unread
        unread, broken = [number for number in among if is_open and number in left], []
        is_enough = _is_sure if contents.is_scan else _is_good
        total = len(unread)
        while unread and (thorough or not is_enough(hits[0])):
            for _ in unread[:ROUND]:
                yield Progress("reading", total - len(unread), total)
                if not await contents.read(document, number := unread.pop(0), self._reader):
                    broken.append(number)
            hits = await scoring.hits([n for n in among if n not in broken] or among)
        if len(unread) < total:
            yield Progress("reading", total - len(unread), total)

        for notice in (*scoring.notices, *_gaps(unread, broken)):
            yield notice
        if not (named or hits[0].is_match):
            message = "No page's text matches the question, so the first pages were taken."
            yield Notice("no_matching_page", f"{message} `page` picks another.")
        order = dict.fromkeys([*(hit.number for hit in hits), *among, *numbers])
        in_file = await scoring.in_file()
        yield Ranking(tuple(order), tuple(hits), asked, bool(named), bool(unread), in_file)

    async def _contents(self, document: Document) -> Contents:
        digest = await asyncio.to_thread(lambda: document.digest)
        if (contents := self._kept.get(digest)) is None:
            contents = self._kept[digest] = Contents(len(document.numbers))
        return contents

    async def _named(self, document: Document, contents: Contents, clue: Clue) -> list[int]:
        """Two pages of a scan tell how its printed numbers run."""
        if clue.names and contents.is_scan:
            near = min(int(clue.names[0]) if clue.names[0].isdigit() else 1, contents.count - 1)
            for number in (near, near + 1):
                await contents.read(document, number, self._reader)
        return clue.pages(contents.count, contents.labels, dict(contents.printed))


def _weight(contents: Contents) -> int:
    return max(contents.count, KEPT_PAGES // KEPT_FILES)


def _is_good(hit: Hit) -> bool:
    """Enough to leave a few pictures among pages of text unread."""
    return hit.has_all_terms or (hit.odds is not None and hit.odds >= SURE)


def _is_sure(hit: Hit) -> bool:
    """Enough to leave the rest of a scan unread."""
    return hit.has_all_terms and hit.odds is not None and hit.odds >= SURE


def _gaps(unread: Sequence[int], broken: Sequence[int]) -> Iterable[Notice]:
    if unread:
        message = (
            f"A page matched well, so these, which need OCR, were not searched: {_spans(unread)}."
        )
        yield Notice("pages_not_searched", message)
    if broken:
        message = f"These pages are damaged or too large, and were not searched: {_spans(broken)}."
        yield Notice("pages_unreadable", message)


def _spans(numbers: Sequence[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(spans[:10]) + ", and more" * (len(spans) > 10)
