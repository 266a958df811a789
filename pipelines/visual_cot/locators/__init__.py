"""Pass 1: the ways to find the places that a question is about, best first."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import islice

from ....models.engine import Capability, Completion, Decoding
from ....models.errors import InputError
from ....models.types import Size
from ...boxes import Box
from ...events import Notice
from ..dialects import UnreadableBox
from ..focus import Array, contexts, foci
from ..run import Run
from .base import DRAFT, Found, Query
from .search import search

BOX_TOKENS = 128
REASONING_TOKENS = 512
SPARE_PLACES = 2  # the windows come in order of breadth, so the best rival may not be the next


async def generate(run: Run, query: Query) -> list[Found] | Notice:
    """The paper's: the model writes the box."""
    model, reasoning = run.model, run.options.reasoning
    dialect = model.dialect
    ask = dialect.ask_reasoned_box if reasoning else dialect.ask_box
    request = (dialect.ask_expression if query.is_expression else ask)(query.conversation.question)
    decoding = Decoding(
        max_tokens=REASONING_TOKENS if reasoning else BOX_TOKENS,
        regex=dialect.grammar if model.can(Capability.REGEX) and not reasoning else None,
        keep_special_tokens=True,
    )
    reply = await run.first_pass(query.conversation.asking(request), decoding)
    raw = reply.text.strip()
    try:
        if reasoning and reply.finish_reason == "length":  # a box so far was only in passing
            raise UnreadableBox("was not reached before its reasoning was cut short")
        box = dialect.read(raw, query.size, model.view_size(query.size))
    except UnreadableBox as reason:
        message = f"The model's box {reason}, so there was no zoom. It wrote: {raw[:200]!r}"
        return Notice("unreadable_box", message)
    return [Found(box, raw, dialect.thought(raw) if reasoning else None)]


async def attention(run: Run, query: Query) -> list[Found]:
    """Where the model looks while it drafts an answer from the small view."""
    heads = run.model.calibration.heads
    draft = await _draft(run, query, lambda base: replace(base, attention=True, heads=heads))
    assert draft.attention is not None
    return await asyncio.to_thread(_places, run, query, draft, draft.attention)


async def learned(run: Run, query: Query) -> list[Found]:
    """Where a head that was fitted to the user's own boxes points, given the same draft."""
    probe = run.model.calibration.probe
    assert probe is not None
    draft = await _draft(run, query, probe.decoding)
    return await asyncio.to_thread(_places, run, query, draft, probe.weigh(draft))


async def _draft(run: Run, query: Query, watched: Callable[[Decoding], Decoding]) -> Completion:
    if not run.options.reasoning:
        return await run.first_pass(query.draft, watched(DRAFT))
    turns = query.conversation.asking(f"{query.question}\nThink step by step.")
    return await run.first_pass(turns, watched(Decoding(max_tokens=BOX_TOKENS)))


def _places(run: Run, query: Query, draft: Completion, weights: Array) -> list[Found]:
    model, text = run.model, draft.text.strip()
    padded = model.engine.family.fit == "pad"
    wanted = (run.options.max_zooms or 1) + SPARE_PLACES
    marks, shown = query.marks(model.engine.family), contexts(query.size, model.dialect.least_crop)
    peaks = list(islice(foci(weights, marks, query.size, shown, padded=padded), wanted))
    thought = text if run.options.reasoning else None
    return [Found(p.box, text, thought, p.context, p.share / peaks[0].share, draft) for p in peaks]


async def center(run: Run, query: Query) -> list[Found]:
    """Table 4: the middle of the image, at half its width and height."""
    width, height = query.size
    return [Found(Box.around(width / 2, height / 2, width / 2, height / 2))]


async def anywhere(run: Run, query: Query) -> list[Found]:
    """Table 4: a random box, with sides from a tenth to half of the image's."""
    draw = random.Random(run.options.decoding.seed).uniform
    width, height = (side * draw(0.1, 0.5) for side in query.size)
    x, y = draw(0, query.size[0] - width), draw(0, query.size[1] - height)
    return [Found(Box(x, y, x + width, y + height))]


async def given(run: Run, query: Query) -> list[Found]:
    assert run.options.box is not None
    return [Found(within(run.options.box, query.size))]


def within(box: Box, size: Size) -> Box:
    """A caller's box, clipped to the image."""
    if box.width <= 0 or box.height <= 0:
        raise InputError("A box is [x0, y0, x1, y1], with x0 < x1 and y0 < y1.", param="box")
    if max(box) <= 1 and any(edge % 1 for edge in box):
        raise InputError("A box is in pixels, not in fractions of the image.", param="box")
    if not box.clipped(size).area:
        raise InputError(f"The box lies outside the {size[0]} × {size[1]} image.", param="box")
    return box.clipped(size)


LOCATORS: dict[str, Callable[[Run, Query], Awaitable[list[Found] | Notice]]] = {
    "generate": generate,
    "attention": attention,
    "learned": learned,
    "search": search,
    "center": center,
    "random": anywhere,
    "given": given,
}
SEEKING = ("generate", "attention", "learned", "search")  # those that can look again
