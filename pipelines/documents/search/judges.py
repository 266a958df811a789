"""The models that judge meaning. A search goes on without one that can't be loaded."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from cachetools import TTLCache

from ....models.errors import EngineUnavailable
from ....models.quoter import Quote, Quoter
from ....models.reranker import Reranker
from ...events import Notice
from ...meanings import Meanings

_PAUSE = 300  # seconds before a failed load, which may be slow, is tried again
_ENGLISH = re.compile(r"\b(?:the|of|and|for|with|to|you|wh(?:at|o|om|ose|ich|en|ere)|how)\b", re.I)

Value = TypeVar("Value")


def is_english(text: str) -> bool:
    return bool(_ENGLISH.search(text))


class Judges:
    def __init__(
        self,
        meanings: Meanings,
        reranker: Callable[[], Awaitable[Reranker]] | None,
        quoter: Callable[[], Awaitable[Quoter]] | None = None,
    ) -> None:
        self._meanings, self._reranker, self._quoter = meanings, reranker, quoter
        self._failures = TTLCache[str, Notice](3, _PAUSE)

    async def odds(self, query: str, passages: Sequence[str]) -> dict[str, float] | Notice:
        """For each passage, the log-odds that it answers."""

        async def judged() -> dict[str, float]:
            if not (passages and self._reranker):
                return {}
            scores = await (await self._reranker()).scores(query, passages)
            return dict(zip(passages, scores, strict=True))

        return await self._unless("no_reranker", "pages were ranked by their words alone", judged)

    async def quote(self, question: str, passage: str) -> Quote | Notice | None:
        quotes = await self.quotes(question, [passage])
        return quotes if isinstance(quotes, Notice) else next(iter(quotes), None)

    async def quotes(self, question: str, passages: Sequence[str]) -> list[Quote] | Notice:
        """From each, or else from none: in another language, its doubt would say nothing."""
        if not ((load := self._quoter) and is_english(question) and any(map(is_english, passages))):
            return []

        async def judged() -> list[Quote]:
            quoter = await load()
            return [await quoter.quote(question, each) for each in passages]

        return await self._unless("no_quoter", "passages had no second reader", judged)

    async def alike(
        self, names: Sequence[str], labels: Sequence[str]
    ) -> list[list[float]] | Notice:
        """Cosines, as [names, labels]."""

        async def judged() -> list[list[float]]:
            return (await self._meanings.alike(names, labels)).tolist()

        return await self._unless("no_label_encoder", "no label was translated", judged)

    async def _unless(
        self, code: str, loss: str, call: Callable[[], Awaitable[Value]]
    ) -> Value | Notice:
        if failure := self._failures.get(code):
            return failure
        try:
            return await call()
        except EngineUnavailable as error:
            return self._failures.setdefault(code, Notice(code, f"{error} So {loss}."))
