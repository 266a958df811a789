"""One question about one page, from where to look to what can be proved."""

import asyncio
from dataclasses import dataclass, replace

from ...models.engine import Completion
from ..pages.matcher import aligned
from ..pages.spans import Span
from ..pages.words import Layout, tokens_of
from . import prose, shortcuts
from .decision import READERS, Case, Decision
from .learned.shortlists import Shortlist
from .needs import Need
from .quotes import quotes, says_only
from .ranking import described, ranked
from .readings import NEAR, Said
from .weights import chance, fitted
from .witness import Witness

MOST_PLACES = 4  # that are shown together, unless `max_zooms` says otherwise
_EMPTY_BOX = 0.5  # the chance that a box holds no answer, if none was read in it. It is not fitted.


@dataclass(frozen=True)
class Place:
    span: Span
    weight: float  # against the best; 1 for each that the question needs


class Inquiry:
    def __init__(
        self,
        witness: Witness,
        need: Need,
        outside: Layout | None = None,
        taught: Shortlist | None = None,
    ) -> None:
        """With a caller's box, the witness's layout is what lies in it, and `outside` the rest."""
        self.layout, self.need, self.witness = witness.layout, need, witness
        self._outside, self._taught = outside, taught
        self._parts = [need] if taught else need.parts(self.layout)
        self._settled: Decision | None = None

    async def places(self) -> list[Place]:
        """Best first. A sum or a comparison needs every line that it names."""
        if self._settled and self._settled.spans:
            return [Place(self._settled.spans[0], 1)]
        if picks := self._taught.picks[:MOST_PLACES] if self._taught else ():
            return [Place(each.span, each.share / (picks[0].share or 1)) for each in picks]
        is_value = self.need.may_be_printed
        if not is_value and (named := await asyncio.to_thread(self.need.named_in, self.layout)):
            return [Place(Span.of(run.tokens), 1) for run in named[:MOST_PLACES]]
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
        """The model's answer from the page's text."""
        return await (await self.witness.text(need)).answer()

    async def case(self, need: Need, zoom: Said) -> Case:
        text = await self.witness.text(need)
        return await self.witness.case(text, zoom, is_boxed=self._outside is not None)

    async def settled(self) -> Decision | None:
        """The decision, if the page's words leave a zoom little to add. OCR misses a scene's."""
        need = self.need
        if self._parts != [need] or not need.may_be_printed or need.is_scene:
            return None
        if self._taught:
            self._settled = await shortcuts.by_lesson(self.witness, need, self._taught)
        else:
            self._settled = await shortcuts.by_words(self.witness, need)
        return self._settled

    async def answer(self, guess: Completion) -> Decision:
        """For a short guess, which the page's own characters may replace."""
        cases = [await self.case(need, Said.of(guess)) for need in self._parts]
        parts = [await asyncio.to_thread(self._decide, _own(case, cases)) for case in cases]
        found = list({each.text: each for each in parts if each.status != "not_found"}.values())
        if len(parts) == 1 or not found:
            decision = replace(parts[0], readings={r: getattr(cases[0], r) for r in READERS})
            return await self.witness.heard(self._taught, decision) if self._taught else decision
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
        is_all = says_only(reply.text, question, found.spans, self.layout)
        status = found.status if is_all else "unverified"
        return Decision(status, reply.text, found.confidence, (*found.spans, *others))

    def _decide(self, case: Case) -> Decision:
        """The model sees more than a caller's box, and what it read elsewhere doesn't count."""
        if self._outside is None:
            is_prose = self.witness.passages or prose.suits(self.layout, case.need)
            decision = _in_prose(case) if is_prose else case.decide()
            return decision.as_ticked(self.layout, case.need.question)
        zoom, question = case.zoom, case.need.question
        elsewhere = aligned(self._outside, zoom.words, NEAR) or quotes(
            self._outside, zoom.text, question
        )
        is_here = aligned(self.layout, zoom.words, NEAR) or quotes(self.layout, zoom.text, question)
        if elsewhere and not is_here and case.need.way != "seen":
            case = replace(case, zoom=Said("", 0))
        is_lone = len(self.layout.runs) == 1 and not case.zoom.words  # the box says which
        best = case.best or (case.candidates[0] if is_lone and case.candidates else None)
        if case.need.may_be_printed and best:
            return case.printed(best)
        if case.zoom.words or (case.text.words and not case.need.may_be_printed):
            return case.guessed(case.zoom if case.zoom.words else case.text)
        return Decision("not_found", "", _EMPTY_BOX)


def _in_prose(case: Case) -> Decision:
    """A passage is often prose, whose lines are no values. A reading then beats their looks."""
    decision, best = case.decide(), case.best
    is_unread = best and decision.spans == (best.span,) and not any(map(best.has, READERS))
    if best and is_unread and best.label < 1 and case.text.words:
        return case.guessed(case.text)
    return decision


def _own(case: Case, cases: list[Case]) -> Case:
    """A guess that answers only another part of the question says nothing about this one."""
    answered = [each for each in cases if case.zoom.relation(each.text.words)]
    is_others = answered and all(each is not case for each in answered)
    return replace(case, zoom=Said("")) if is_others else case
