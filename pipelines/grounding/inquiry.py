"""One question about one page, from where to look to what can be proved."""

import asyncio
from dataclasses import dataclass, replace

from ...models.engine import Completion
from ..pages.matcher import aligned
from ..pages.spans import Span
from ..pages.words import Layout, tokens_of
from .decision import Case, Decision
from .needs import Need
from .page_text import Ask, PageText
from .quotes import quotes
from .ranking import described, ranked
from .readings import NEAR, Said
from .weights import chance, fitted

MOST_PLACES = 4


@dataclass(frozen=True)
class Place:
    span: Span
    weight: float  # against the best; 1 for each that the question needs


class Inquiry:
    def __init__(self, layout: Layout, need: Need, ask: Ask, outside: Layout | None = None) -> None:
        """With a caller's box, `layout` is what lies in it, and `outside` all the rest."""
        self.layout, self.need, self._ask, self._outside = layout, need, ask, outside
        self._parts = need.parts(layout)
        self._readings: dict[Need, tuple[PageText, Said]] = {}

    async def places(self) -> list[Place]:
        """Best first. A sum or a comparison needs every line that it names."""
        named = [Span.of(run.tokens) for run in self.need.named_in(self.layout)[:MOST_PLACES]]
        if named and not self.need.may_be_printed:
            return [Place(span, 1) for span in named]
        bests, others = [], []
        for need in self._parts:
            spans = await asyncio.to_thread(
                described, self.layout, need, {"text": await self.said(need)}
            )
            if values := ranked(spans, fitted().locate)[:MOST_PLACES]:
                bests.append(Place(values[0].span, 1))
                others += [Place(each.span, each.share / values[0].share) for each in values[1:]]
        return bests + sorted(others, key=lambda place: -place.weight)

    async def said(self, need: Need) -> Said:
        """The model's answer from the page's text, which is asked for once."""
        if need not in self._readings:
            text = await asyncio.to_thread(PageText.of, self.layout, need, self._ask)
            self._readings[need] = text, await text.answer()
        return self._readings[need][1]

    async def case(self, need: Need, guess: Completion) -> Case:
        said, is_open = await self.said(need), need.way == "printed" and self._outside is None
        presence = await self._readings[need][0].presence(bool(guess.tokens)) if is_open else 0
        return Case(self.layout, need, Said.of(guess), said, presence, fitted())

    async def answer(self, guess: Completion) -> Decision:
        """For a short guess, which the page's own characters may replace."""
        decide = Case.decide if self._outside is None else self._inside
        cases = [await self.case(need, guess) for need in self._parts]
        parts = [await asyncio.to_thread(decide, _own(case, cases)) for case in cases]
        found = list({each.text: each for each in parts if each.status != "not_found"}.values())
        if len(parts) == 1 or not found:
            return parts[0]
        is_whole = len(found) == len(parts) and all(each.status == "verified" for each in found)
        return Decision(
            "verified" if is_whole else "unverified",
            " and ".join(each.text for each in found),
            min(each.confidence for each in found) * len(found) / len(parts),
            tuple(span for each in found for span in each.spans),
        )

    async def support(self, reply: Completion, is_judged: bool) -> Decision:
        """For a reply that must stay as it is. It is verified if all it claims is the answer."""
        said, question = Said.of(reply), self.need.question
        quoted = await asyncio.to_thread(quotes, self.layout, reply.text, question)
        plain = Decision(
            "unverified", reply.text, chance(fitted().guess, said.signs), tuple(quoted)
        )
        if not is_judged or not self.need.may_be_printed:
            return plain
        found = await self.answer(reply)
        if found.status == "not_found":
            return replace(found, text=reply.text)
        if not found.spans or any(
            said.relation(s.words) not in ("same", "part") for s in found.spans
        ):
            return replace(plain, confidence=min(plain.confidence, 1 - found.confidence))
        known = {*tokens_of(question), *(word for span in found.spans for word in span.words)}
        others = [span for span in quoted if not known.issuperset(span.words)]
        claims_more = others or any(not w.isalpha() and w not in known for w in said.words)
        status = "unverified" if claims_more else found.status
        return Decision(status, reply.text, found.confidence, (*found.spans, *others))

    def _inside(self, case: Case) -> Decision:
        """The model sees more than the box, and what it read elsewhere doesn't count."""
        assert self._outside
        is_stray = not aligned(self.layout, case.zoom.words, NEAR) and aligned(
            self._outside, case.zoom.words, NEAR
        )
        if not case.need.may_be_printed:
            return case.decide()
        if is_stray:
            case = replace(case, zoom=Said("", 0))
        if best := case.best or (is_stray and next(iter(case.candidates), None)):
            return case.printed(best)
        if is_stray:
            return Decision("not_found", "", case.weights.absent_from)
        return case.guessed(case.zoom)


def _own(case: Case, cases: list[Case]) -> Case:
    """A guess that answers only another part of the question says nothing about this one."""
    answered = [each for each in cases if case.zoom.relation(each.text.words)]
    is_others = answered and all(each is not case for each in answered)
    return replace(case, zoom=Said("")) if is_others else case
