"""Pass 1: the ways to find the region that a question is about."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...models.engine import Capability, Decoding
from ...models.errors import InputError
from ...models.families import Size
from ..boxes import Box
from ..events import Notice
from .conversation import Conversation
from .dialects import UnreadableBox
from .dialects.dialect import BRIEF
from .focus import focus
from .run import Run

BOX_TOKENS = 128
REASONING_TOKENS = 512
DRAFT_TOKENS = 16  # the start of an answer shows where it stands
ATTENTION_CONTEXT = 0.4  # of the long side: attention is coarse, so its crop is generous


@dataclass(frozen=True)
class Query:
    """A conversation with one picture. Its question may be a referring expression instead."""

    conversation: Conversation
    is_expression: bool = False

    @property
    def size(self) -> Size:
        return self.conversation.pictures[0].image.size


@dataclass(frozen=True)
class Found:
    box: Box
    raw: str | None = None
    thought: str | None = None
    least_crop: int = 0  # the side that this locator's imprecision calls for


async def generate(run: Run, query: Query) -> Found | Notice:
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
    return Found(box, raw, dialect.thought(raw) if reasoning else None)


async def attention(run: Run, query: Query) -> Found:
    """Where the model looks while it drafts an answer from the small view."""
    words, reasoning = query.conversation.question, run.options.reasoning
    question = f"Where is {words}?" if query.is_expression else words
    request = f"{question}\nThink step by step." if reasoning else BRIEF.format(question=question)
    decoding = Decoding(max_tokens=BOX_TOKENS if reasoning else DRAFT_TOKENS, attention=True)
    draft = await run.first_pass(query.conversation.asking(request), decoding)
    assert draft.attention is not None
    side = max(run.model.dialect.least_crop, round(ATTENTION_CONTEXT * max(query.size)))
    box = focus(draft.attention, query.size, side, padded=run.model.engine.family.fit == "pad")
    text = draft.text.strip()
    return Found(box, text, text if reasoning else None, side)


async def center(run: Run, query: Query) -> Found:
    """Table 4: the middle of the image, at half its width and height."""
    width, height = query.size
    return Found(Box.around(width / 2, height / 2, width / 2, height / 2))


async def anywhere(run: Run, query: Query) -> Found:
    """Table 4: a random box, with sides from a tenth to half of the image's."""
    draw = random.Random(run.options.decoding.seed).uniform
    width, height = (side * draw(0.1, 0.5) for side in query.size)
    x, y = draw(0, query.size[0] - width), draw(0, query.size[1] - height)
    return Found(Box(x, y, x + width, y + height))


async def given(run: Run, query: Query) -> Found:
    assert run.options.box is not None
    return Found(within(run.options.box, query.size))


async def unavailable(run: Run, query: Query) -> Notice:
    message = (
        f"{run.model.engine.name} writes no boxes and this engine shows no attention, so there was "
        "no zoom. Give a `box`, or serve it on the transformers engine."
    )
    return Notice("no_locator", message)


def within(box: Box, size: Size) -> Box:
    """A caller's box, clipped to the image."""
    if box.width <= 0 or box.height <= 0:
        raise InputError("A box is [x0, y0, x1, y1], with x0 < x1 and y0 < y1.", param="box")
    if max(box) <= 1 and any(edge % 1 for edge in box):
        raise InputError("A box is in pixels, not in fractions of the image.", param="box")
    if not box.clipped(size).area:
        raise InputError(f"The box lies outside the {size[0]} × {size[1]} image.", param="box")
    return box.clipped(size)


LOCATORS: dict[str, Callable[[Run, Query], Awaitable[Found | Notice]]] = {
    "generate": generate,
    "attention": attention,
    "center": center,
    "random": anywhere,
    "given": given,
    "auto": unavailable,
}
