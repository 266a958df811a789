"""The paper's locator: the model writes the box."""

from ....models.engine import Capability, Decoding
from ...events import Notice
from ..dialects import UnreadableBox
from ..run import Run
from .base import Found, Locator, Query, Traits

REASONING_TOKENS = 512


async def _find(run: Run, query: Query) -> list[Found] | Notice:
    model, reasoning = run.model, run.options.reasoning
    dialect = model.dialect
    ask = dialect.ask_reasoned_box if reasoning else dialect.ask_box
    request = (dialect.ask_expression if query.is_expression else ask)(query.conversation.question)
    decoding = Decoding(
        max_tokens=REASONING_TOKENS if reasoning else dialect.max_tokens,
        regex=dialect.grammar if model.can(Capability.REGEX) and not reasoning else None,
        keep_special_tokens=True,
    )
    reply = await run.first_pass(query.conversation.asking(request), decoding)
    raw = reply.text.strip()
    try:
        if reasoning and reply.finish_reason == "length":  # a box so far was only in passing
            raise UnreadableBox("was not reached before its reasoning was cut short")
        boxes = dialect.read(raw, query.size, model.view_size(query.size))
    except UnreadableBox as reason:
        message = f"The model's box {reason}, so there was no zoom. It wrote: {raw[:200]!r}"
        return Notice("unreadable_box", message)
    first, *others = boxes[:1] if run.options.preset else boxes
    thought = dialect.thought(raw) if reasoning else None
    return [Found(first.box, first.text, thought), *(Found(each.box, each.text) for each in others)]


_TRAITS = Traits(looks_again=True, writes_box=True, reasons=True)
GENERATE = Locator("generate", "The model writes the box", _find, _TRAITS)
