"""One query against an index: BM25 draws up a shortlist, and the reranker judges it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from ....models.errors import EngineUnavailable
from ....models.reranker import Reranker
from ...events import Notice
from ...grounding import Need
from ...pages.words import NO_WORDS
from .index import Index, Passage
from .terms import terms_of, words_of

SHORTLIST = 8  # pages
# Passages that the reranker reads: for a few keywords, for a question, and where words don't lead.
FEW, USUAL, MOST = 6, 20, 80
_SHORT_FILE = 48  # passages
_KEYWORDS = 4
_LONGEST = 400  # characters of a query that the reranker reads

# In the reranker's log-odds.
_GOOD, SURE = 0, 3
_NOTHING = -4  # what a page must beat if it has none of the query's words
_UNJUDGED = -12
_BM25, _BM25_ALONE = 2, 8  # for the best match of words


@dataclass(frozen=True)
class Hit:
    number: int
    score: float  # a page that leads by 1 is about e times as likely
    passages: tuple[str, ...] = ()  # best first
    odds: float | None = None  # the reranker's, for the first
    has_all_terms: bool = False
    is_match: bool = False  # by a word, or by its meaning


class Scoring:
    def __init__(
        self, index: Index, query: str, reranker: Callable[[], Awaitable[Reranker]] | None
    ) -> None:
        asked, mark, _ = query.rpartition("?")  # what follows says how to answer
        self._query = (asked + mark)[-_LONGEST:] if terms_of(asked) else query[:_LONGEST]
        self._index, self._reranker = index, reranker
        self.terms, self.notices = terms_of(query), list[Notice]()
        self._is_keywords = len(words_of(query)) <= _KEYWORDS and not set(query) & set("?\uff1f")
        self._odds: dict[str, float] = {}

    async def hits(self, numbers: Sequence[int]) -> list[Hit]:
        """The likeliest of these pages, best first. Of equals, the one that was given first."""
        index, terms = self._index, self.terms
        words, whole = await asyncio.to_thread(lambda: (index.pages(terms), index.holding(terms)))
        order = sorted(numbers, key=lambda number: -words.get(number, 0))[:MOST]
        texts = await asyncio.to_thread(index.passages, terms, order)
        if terms and not (self._is_keywords and whole.intersection(order)):
            likely = _in_turn(texts[:SHORTLIST]) + _in_turn(texts[SHORTLIST:])
            if not words.keys() & order:
                likely = _in_turn(texts)
            await self._judge(likely[: FEW if self._is_keywords else USUAL])
            if await self._is_worth_more(len(likely)):
                await self._judge(_in_turn(texts)[:MOST])
        hits = {
            number: self._hit(number, own, words.get(number, 0), number in whole)
            for number, own in zip(order, texts, strict=True)
        }
        if not any(hit.is_match for hit in hits.values()):
            return [Hit(number, -place) for place, number in enumerate(numbers[:MOST])]
        ordered = (hits[number] for number in numbers if number in hits)
        return sorted(ordered, key=lambda hit: (not hit.is_match, -hit.score))

    async def matches_little(self) -> bool:
        """Whether the file lacks half of the query's words."""
        known = await asyncio.to_thread(lambda: sum(map(self._index.has, self.terms)))
        return 2 * known <= len(self.terms)

    def _hit(self, number: int, own: Sequence[Passage], words: float, is_whole: bool) -> Hit:
        texts = sorted((each.text for each in own), key=lambda t: -self._odds.get(t, _UNJUDGED))
        hit = Hit(number, _BM25_ALONE * words, tuple(texts), None, is_whole, words > 0)
        if not self._odds:
            return hit
        odds = self._odds.get(texts[0], _UNJUDGED) if texts else _UNJUDGED
        return replace(
            hit, score=odds + _BM25 * words, odds=odds, is_match=words > 0 or odds > _NOTHING
        )

    async def _is_worth_more(self, passages: int) -> bool:
        """When nothing answers yet, and the file is short or may be in another language."""
        if self._is_keywords or max(self._odds.values(), default=_GOOD) >= _GOOD:
            return False
        if Need.of(self._query, NO_WORDS).way == "seen":
            return False
        return passages <= _SHORT_FILE or await self.matches_little()

    async def _judge(self, passages: Sequence[Passage]) -> None:
        new = list(dict.fromkeys(each.text for each in passages if each.text not in self._odds))
        if not (new and self._reranker):
            return
        try:
            reranker = await self._reranker()
        except EngineUnavailable as error:
            self._reranker = None
            self.notices.append(
                Notice("no_reranker", f"{error} So pages were found by words alone.")
            )
            return
        self._odds.update(zip(new, await reranker.scores(self._query, new), strict=True))


def _in_turn(pages: Sequence[Sequence[Passage]]) -> list[Passage]:
    """Each page's best, then each one's second, and so on."""
    return list(filter(None, chain.from_iterable(zip_longest(*pages))))
