"""The ways to an answer that need no zoom, cheapest first. None means that a look is needed."""

import asyncio
from dataclasses import replace

from . import prose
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


async def by_words(witness: Witness, need: Need) -> Decision | None:
    is_prose = await asyncio.to_thread(prose.suits, witness.layout, need)
    if decision := await _at_a_glance(witness, need, is_prose):
        return decision
    if is_prose:
        case = await prose_case(witness, need)
        return await asyncio.to_thread(lambda: case.decision)
    if need.way != "printed":
        return None
    settling = await _settling(witness, await witness.text(need))
    return settling.decision if settling.is_settled else None


async def by_lesson(witness: Witness, need: Need, shortlist: Shortlist) -> Decision | None:
    """Where no reading could change the lesson's answer, the model is only needed to second it.

    Any other stands without a look if the page's words would settle the same without the lesson.
    """
    alone = Hearing(shortlist, {})
    if not alone.is_firm:
        if not (untaught := await by_words(witness, need)):
            return None
        heard = await witness.heard(shortlist, untaught)
        is_agreed = Said(heard.text).relation(Said(untaught.text).words) not in (None, "near")
        return heard if is_agreed or heard.status == "verified" else None
    text = PageText.glimpse(witness.layout, need, witness.ask_unseeing, shortlist.picks)
    if (await text.answer()).words:  # then a look needs no more of the page either
        witness.texts[need] = text
    settling = await _settling(witness, text)
    untaught = settling.decision or await asyncio.to_thread(settling.case.decide)
    untaught = replace(untaught, readings={"text": settling.case.text})
    heard = await witness.heard(shortlist, untaught, text)
    is_final = heard.status == "verified" or (heard.spans and not alone.may_be_verified)
    return heard if is_final else None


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


async def _at_a_glance(witness: Witness, need: Need, is_prose: bool) -> Decision | None:
    """From a few rows, the model may only confirm the layout's choice: it can't see all rivals."""
    layout = witness.layout
    if need.way != "printed" or await asyncio.to_thread(need.missing_from, layout):
        return None
    if is_prose and await asyncio.to_thread(lookups, layout, need):  # a label is for a whole row
        return None
    values = await asyncio.to_thread(by_layout, layout, need, fitted().locate)
    if not values or (is_prose and values[0].has("label.exact") < 1):
        return None
    text = PageText.glimpse(layout, need, witness.ask_unseeing, values)
    if not (await text.answer()).relation(values[0].span.words):
        return None
    settling = await _settling(witness, text)
    decision = settling.decision if settling.is_settled else None
    return decision if decision and decision.spans[0].words == values[0].span.words else None


async def _settling(witness: Witness, text: PageText) -> Settling:
    settling = Settling.of(await witness.case(text, UNSEEN))
    await asyncio.to_thread(lambda: settling.decision)  # it ranks the whole page
    return settling
