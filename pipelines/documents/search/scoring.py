"""One query against an index: BM25 draws up a shortlist, and the reranker judges it.

That knows little of tables, so a row or a caption that the query names counts too. And it tells a
passage on the topic better than one that answers, so between close pages the quoter has a say.
"""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from ...events import Notice
from ...grounding import Need
from ...pages.words import NO_WORDS
from .index import Index, Passage
from .judges import Judges, is_english
from .mentions import Pages, points_for, subject_in
from .terms import labels_in, terms_of, words_of

SHORTLIST = 8  # pages
# Passages that the reranker reads: for a few keywords, for a question, and where words don't lead.
FEW, USUAL, MOST = 6, 24, 80
_SHORT_FILE = 48  # passages
_QUOTED = 6  # passages
_KEYWORDS = 4
_LONGEST = 400  # characters of a query that the reranker reads
_MOST_LABELS, _TRANSLATIONS = 200, 3
_UNRELATED, _SAME = 0.55, 0.8  # cosines

# In the reranker's log-odds.
SURE = 3
_CHANCE = -3  # what unrelated text may get
_UNJUDGED = -12
_DOUBT = 4  # Below zero its odds say so much less: it was taught on prose, not forms and tables.
_NO_MATCH = 3
_EARLY = 0.4  # against the logarithm of a page's number: what is asked for tends to come first
_CLOSE = 2  # a lead that the quoter may overturn
_QUOTE, _NO_QUOTE = 0.3, -8  # for each of its own log-odds, above those that say nothing


@dataclass(frozen=True)
class Hit:
    number: int
    score: float  # a page that leads by 1 is roughly e times as likely
    passages: tuple[str, ...] = ()  # best first
    odds: float | None = None  # the reranker's best
    has_all_terms: bool = False  # in one passage
    is_match: bool = False  # by a word, or by its meaning
    merit: float = 0  # the score without its place and its quotes, which are no proof of a page


class Scoring:
    def __init__(self, index: Index, query: str, judges: Judges, is_question: bool) -> None:
        asked, mark, _ = query.rpartition("?")  # what follows says how to answer
        self._query = (asked + mark)[-_LONGEST:] if terms_of(asked) else query[:_LONGEST]
        self._index, self._judges, self.terms = index, judges, terms_of(query)
        self._is_keywords = len(words_of(self._query)) <= _KEYWORDS and not mark
        need = Need.of(self._query, NO_WORDS)
        self._is_about_looks, self._may_be_in_row = need.way == "seen", need.may_be_figure
        self._odds: dict[str, float] = {}
        self._is_question, self._subject = is_question and not self._is_keywords, ""
        self.notices: dict[Notice, None] = {}  # in order, once each

    async def hits(self, numbers: Sequence[int]) -> list[Hit]:
        """The likeliest of these pages, best first. Of equals, the one that was given first."""
        index, terms = self._index, self.terms
        words, whole = await asyncio.to_thread(lambda: (index.pages(terms), index.holding(terms)))
        is_lost = not self._is_about_looks and await self.matches_little()
        if is_lost:
            for number, share in (await self._by_labels(numbers)).items():
                words[number] = words.get(number, 0) + share
        order = sorted(numbers, key=lambda number: -words.get(number, 0))[:MOST]
        texts = await asyncio.to_thread(index.passages, terms, order)
        if not (self._is_keywords and whole.intersection(order)):
            await self._find_subject(texts)
            likely = _in_turn(texts[:SHORTLIST]) + _in_turn(texts[SHORTLIST:])
            await self._judge(likely[: FEW if self._is_keywords else USUAL])
            is_open = not self._is_keywords and max(self._odds.values(), default=0) < 0
            if is_open and (is_lost or len(likely) <= _SHORT_FILE):
                await self._judge(_in_turn(texts)[:MOST])
        by_rows = self._may_be_in_row and not self._is_keywords
        named = await asyncio.to_thread(points_for, self._query, index, texts, by_rows)
        hits = {
            number: self._hit(number, own, words.get(number, 0), number in whole, named[number])
            for number, own in zip(order, texts, strict=True)
        }
        if not any(hit.is_match for hit in hits.values()):
            return in_order(numbers)
        ranked = sorted((hits[n] for n in numbers if n in hits), key=lambda hit: -hit.score)
        return await self._quoted(ranked)

    async def matches_little(self) -> bool:
        """Whether the file lacks most of the query's words."""
        return 2 * len(await self.in_file()) < len(self.terms)

    async def in_file(self) -> tuple[str, ...]:
        return await asyncio.to_thread(lambda: tuple(self._index.rarities(self.terms)))

    async def _find_subject(self, pages: Pages) -> None:
        """It may change as more of a scan is read."""
        if self._is_question and is_english(self._query):  # others have other capitals
            subject = await asyncio.to_thread(subject_in, self._query, self._index, pages)
            if subject != self._subject:
                self._subject, self._odds = subject, {}

    def _hit(
        self, number: int, own: Sequence[Passage], words: float, is_whole: bool, named: float
    ) -> Hit:
        texts = sorted((each.text for each in own), key=lambda text: -self._points(text))
        odds = self._odds.get(texts[0] if texts else "", _UNJUDGED) if self._odds else None
        is_match = words > 0 or (odds is not None and odds > _CHANCE)
        score = _DOUBT * words if odds is None else self._points(texts[0] if texts else "") + words
        score += is_whole + named - _NO_MATCH * (not is_match)
        lateness = _EARLY * math.log(number) * (self._is_question and odds is not None)
        return Hit(number, score - lateness, tuple(texts), odds, is_whole, is_match, score)

    def _points(self, passage: str) -> float:
        odds = self._odds.get(passage, _UNJUDGED)
        return max(odds, odds / _DOUBT)

    async def _judge(self, passages: Sequence[Passage]) -> None:
        new = [each.text for each in passages if each.text not in self._odds]
        shown = {self._headed(text): text for text in new}
        if isinstance(odds := await self._judges.odds(self._query, list(shown)), Notice):
            self.notices[odds] = None
        else:
            self._odds |= {shown[text]: own for text, own in odds.items()}

    async def _quoted(self, hits: list[Hit]) -> list[Hit]:
        """With the quoter's say on the likeliest passages, unless the first page is well ahead."""
        is_close = len(hits) > 1 and hits[0].score - hits[1].score < _CLOSE
        if not (self._is_question and is_close) or self._is_about_looks:
            return hits
        points = {
            text: hit.score + self._points(text) - self._points(hit.passages[0])
            for hit in reversed(hits)
            for text in hit.passages
            if text in self._odds
        }
        texts = sorted(points, key=points.__getitem__, reverse=True)[:_QUOTED]
        quotes = await self._judges.quotes(self._query, list(map(self._headed, texts)))
        if isinstance(quotes, Notice):
            self.notices[quotes] = None
            return hits
        pairs = zip(texts, quotes, strict=False)
        gains = {text: _QUOTE * max(quote.odds - _NO_QUOTE, 0) for text, quote in pairs}

        def worth(text: str) -> float:
            return self._points(text) + gains.get(text, 0)

        def raised(hit: Hit) -> Hit:
            own = sorted(hit.passages, key=worth, reverse=True)
            gain = worth(own[0]) - self._points(hit.passages[0]) if own else 0
            return replace(hit, score=hit.score + gain, passages=tuple(own))

        return sorted(map(raised, hits), key=lambda hit: -hit.score)

    def _headed(self, passage: str) -> str:
        """Or else a passage that names the file's subject would beat one that answers."""
        return f"{self._subject}: {passage}" if self._subject else passage

    async def _by_labels(self, numbers: Sequence[int]) -> dict[int, float]:
        """Up to 1 for a page with a label that means the query, perhaps in another language."""
        labels = await asyncio.to_thread(self._labels, numbers)
        names = [" ".join(self.terms), *(term for term in self.terms[:8] if len(term) > 3)]
        cosines = await self._judges.alike([name.capitalize() for name in names], labels)
        if isinstance(cosines, Notice):
            self.notices[cosines] = None
            return {}
        shares: dict[str, float] = {}
        for label, *column in zip(labels, *cosines, strict=True):
            whole, *parts = ((each - _UNRELATED) / (_SAME - _UNRELATED) for each in column)
            shares[label] = min(max([whole, *(part / 2 for part in parts)]), 1)
        found: dict[int, float] = {}
        for label in sorted(shares, key=shares.__getitem__)[-_TRANSLATIONS:]:
            if shares[label] > 0:
                pages = await asyncio.to_thread(self._index.holding, words_of(label))
                found |= dict.fromkeys(pages, shares[label])
        return found

    def _labels(self, numbers: Sequence[int]) -> list[str]:
        """The same for every query, so that their vectors are kept. None if both are English."""
        texts = _in_turn(self._index.passages([], numbers[:MOST]))
        pages = {each.page for each in texts}
        may_be_english = self._is_keywords or len(self.terms) < len(set(words_of(self._query)))
        if may_be_english and 2 * len(pages & self._index.holding(["the"])) > len(pages):
            return []
        labels = dict.fromkeys(label for each in texts for label in labels_in(each.text))
        return list(labels)[:_MOST_LABELS]


def in_order(numbers: Sequence[int]) -> list[Hit]:
    """Where nothing else tells pages apart."""
    return [Hit(number, -at, merit=-at) for at, number in enumerate(numbers[:SHORTLIST])]


def _in_turn(pages: Pages) -> list[Passage]:
    """Each page's best, then each one's second, and so on."""
    return list(filter(None, chain.from_iterable(zip_longest(*pages))))
