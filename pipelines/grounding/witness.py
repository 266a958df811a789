"""The model, as it is questioned about one page's text, and the cases that its replies make."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from ...models.quoter import Quote
from ..pages.matcher import aligned
from ..pages.words import Layout
from .decision import READERS, Case, Decision
from .learned.hearings import UNTAUGHT, Hearing
from .learned.shortlists import Shortlist
from .needs import Need
from .page_text import PLAIN_WORD, Ask, PageText
from .readings import Said
from .weights import fitted


@dataclass(frozen=True)
class Witness:
    layout: Layout
    ask: Ask  # with the picture's small view, which costs as much as 300 tokens of text
    ask_unseeing: Ask
    quote: Callable[[str, str], Awaitable[Quote | None]]  # another reader's answer from a passage
    passages: Sequence[str] = ()  # that a search of the file found on the page, best first
    texts: dict[Need, PageText] = field(default_factory=dict)  # that a zoom's reading is set beside

    async def text(self, need: Need) -> PageText:
        if need not in self.texts:
            text = await asyncio.to_thread(PageText.of, self.layout, need, self.ask, self.passages)
            self.texts[need] = text
        return self.texts[need]

    async def case(self, text: PageText, zoom: Said, is_boxed: bool = False) -> Case:
        case = Case(self.layout, text.need, zoom, await text.answer(), 0, fitted(), is_boxed)
        if text.need.way != "printed":
            return case
        has_logprobs = zoom.has_probabilities or case.text.has_probabilities
        for reader in READERS:  # "None" is no value, unless the page says so too
            said: Said = getattr(case, reader)
            if said.is_refusal and not await asyncio.to_thread(aligned, self.layout, said.words):
                case = replace(case, presence=case.presence - PLAIN_WORD, **{reader: Said("", 0)})
        if not (is_boxed or text.is_glimpse) and (self.layout.runs or case.may_be_absent):
            case = replace(case, presence=case.presence + await text.presence(has_logprobs))
        return case

    async def heard(
        self, shortlist: Shortlist, untaught: Decision, glimpse: PageText | None = None
    ) -> Decision:
        """With a lesson. If the model must be asked once more, a `glimpse` saves it the page."""
        readings = {**untaught.readings, UNTAUGHT: Said(untaught.text, untaught.confidence)}
        ask, shown = (glimpse.ask, glimpse.text) if glimpse else (self.ask, "")
        hearing = await Hearing(shortlist, readings).checked(self.layout, ask, shown)
        text, pick, _ = hearing.best
        if not text and untaught.text and not untaught.spans:  # a lesson sees only what OCR read
            return untaught
        spans = (pick.span,) if pick else untaught.spans if text else ()
        return Decision(hearing.status, text, hearing.confidence, spans, untaught.readings)
