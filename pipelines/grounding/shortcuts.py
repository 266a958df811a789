"""The ways to an answer that need no zoom, cheapest first. None means that a look is needed."""

import asyncio
from dataclasses import replace

from ..pages.spans import Span
from . import prose
from .amounts import figure_of
from .cells import lookups
from .decision import Decision
from .learned.hearings import Hearing
from .learned.shortlists import Shortlist
from .needs import Need
from .page_text import BRIEF, MOST_CHARACTERS, PageText
from .passages import Passages
from .prose import ProseCase
from .ranking import by_layout
from .readings import Said
from .settling import UNSEEN, Settling
from .weights import fitted
from .witness import Witness

# Rows on each side of a value. The model often slips on so few, so a likely one gets two tries.
_REACHES, _LIKELY = (1, 3), 0.8


async def by_words(witness: Witness, need: Need) -> Decision | None:
    decision = await _as_printed(witness, need)
    return decision and decision.as_ticked(witness.layout, need.question)


async def _as_printed(witness: Witness, need: Need) -> Decision | None:
    is_prose = await asyncio.to_thread(prose.suits, witness.layout, need)
    if (glanced := await glance(witness, need, is_prose)) and glanced.is_settled:
        return glanced.decision
    if is_prose:
        case = await prose_case(witness, need)
        return await asyncio.to_thread(lambda: case.decision)
    if need.way != "printed":
        return None
    settling = await _settling(witness, await witness.text(need))
    return settling.decision if settling.is_settled else None


async def by_lesson(witness: Witness, need: Need, shortlist: Shortlist) -> Decision | None:
    """Where no reading could change the lesson's answer, the model is only needed to second it.

    Any other stands without a look if the page's words lead to the same without the lesson.
    """
    alone = Hearing(shortlist, {})
    if not alone.is_firm:
        untaught = await by_words(witness, need)
        if not untaught and (page := witness.texts.get(need)):
            untaught = await _unseen(witness, page)
        if not untaught:
            return None
        heard = await witness.heard(shortlist, untaught)
        is_agreed = Said(heard.text).relation(Said(untaught.text).words) not in (None, "near")
        return heard if heard.spans and (is_agreed or heard.status == "verified") else None
    heard = None
    for reach in _REACHES if alone.may_be_verified else _REACHES[:1]:
        text = PageText.glimpse(witness.layout, need, witness.ask_unseeing, shortlist.picks, reach)
        heard = await witness.heard(shortlist, await _unseen(witness, text), text)
        if heard.status == "verified":
            break
    return heard if heard and heard.spans else None


async def prose_case(witness: Witness, need: Need) -> ProseCase:
    words = need.subject | need.setting
    passages = await asyncio.to_thread(Passages, witness.layout, words, witness.passages)
    if rows := await asyncio.to_thread(lookups, witness.layout, need):
        shown, quote, expected = rows[0].text, None, rows[0].named[0].span.text
    else:
        shown = await asyncio.to_thread(passages.text, prose.CHARACTERS)
        quote = await witness.quote(need.question, shown)
        expected = quote.text if quote else ""
    text = PageText(shown[:MOST_CHARACTERS], need, witness.ask_unseeing, BRIEF, expected)
    said = await text.answer()
    presence = await text.presence(said.has_probabilities)
    return ProseCase(witness.layout, need, passages, said, presence, quote, rows, fitted())


async def glance(witness: Witness, need: Need, is_prose: bool = False) -> Settling | None:
    """From a few rows, the model may only confirm the layout's choice: it can't see all rivals."""
    layout = witness.layout
    if need.way != "printed" or await asyncio.to_thread(need.missing_from, layout):
        return None
    if is_prose and await asyncio.to_thread(lookups, layout, need):  # a label is for a whole row
        return None
    values = await asyncio.to_thread(by_layout, layout, need, fitted().layout)
    if not values or (is_prose and values[0].has("label.exact") < 1):
        return None
    first = values[0]
    for reach in _REACHES if first.share >= _LIKELY else _REACHES[:1]:
        text = PageText.glimpse(layout, need, witness.ask_unseeing, values, reach)
        if (await text.answer()).relation(first.span.words):
            settling = await _settling(witness, text)
            if settling.decision and _is_one(settling.decision.spans[0], first.span, need):
                return settling
    return None


def _is_one(one: Span, other: Span, need: Need) -> bool:
    """An amount is the same with its currency and without."""
    is_amount = need.kind == "amount" and one.pieces[0].run is other.pieces[0].run
    return one.words == other.words or (is_amount and figure_of(one) == figure_of(other) != 0)


async def _settling(witness: Witness, text: PageText) -> Settling:
    trust = fitted().glance if text.is_glimpse else fitted().page
    settling = Settling.of(await witness.case(text, UNSEEN), trust)
    await asyncio.to_thread(lambda: settling.decision)  # it ranks the whole page
    return settling


async def _unseen(witness: Witness, text: PageText) -> Decision:
    """The untaught answer from this text, whether or not it would stand without a look."""
    settling = await _settling(witness, text)
    decision = settling.decision or await asyncio.to_thread(settling.case.decide)
    decision = decision.as_ticked(witness.layout, text.need.question)
    return replace(decision, readings={"text": settling.case.text})
