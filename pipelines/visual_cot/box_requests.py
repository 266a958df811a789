"""The paper's own way in: a user appends the box request to a question, and gets the box."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

from ...models.engine import Decoding, Delta, Message, pictures_in
from ...models.errors import InputError
from .aids import NO_AIDS, Aids
from .dialects.viscot import BOX_REQUEST, REASONED_BOX_REQUEST, VISCOT
from .model import VisionModel
from .options import Options
from .pipeline import Event, answer, locate
from .results import Answer

_BOX_TOKENS = 28  # one for each character


def converse(
    model: VisionModel, messages: Sequence[Message], options: Options, aids: Aids = NO_AIDS
) -> AsyncGenerator[Event]:
    """`answer`, unless the user is running the two passes by hand."""
    questions = [message for message in messages if message.role == "user"]
    if asks_for_box(messages):
        return _box_reply(model, messages, options, aids)
    if len(questions) > 1 and request_in(questions[-2]) and questions[-1].pictures:
        options = replace(options, locator="none")  # that picture is the crop
    return answer(model, messages, options, aids)


def asks_for_box(messages: Sequence[Message]) -> bool:
    """We write that reply, not the model, so it has no tokens."""
    return bool(pictures_in(messages) and request_in(messages[-1]))


def request_in(message: Message) -> str | None:
    text = message.text.rstrip()
    return next((each for each in (BOX_REQUEST, REASONED_BOX_REQUEST) if text.endswith(each)), None)


async def _box_reply(
    model: VisionModel, messages: Sequence[Message], options: Options, aids: Aids
) -> AsyncGenerator[Event]:
    """The box is found in the model's best way, and written in the paper's."""
    *history, last = messages
    _check(options.decoding)
    request = request_in(last) or ""
    question = last.text.rstrip().removesuffix(request).rstrip().removesuffix(".")
    messages = [*history, replace(last, parts=(*last.pictures, question))]
    options = replace(
        options,
        locator="auto" if options.locator == "none" else options.locator,
        max_zooms=None,
        reasoning=request == REASONED_BOX_REQUEST,
    )
    found = await locate(model, messages, options, aids=aids)
    text, steps = "", ()
    if step := found.step:
        size = pictures_in(messages)[step.image_index].image.size
        text, steps = f"{step.thought or ''} {VISCOT.write(step.box, size, size)}".strip(), (step,)
    for stop in options.decoding.stop:
        text = text.partition(stop)[0]
    for event in (*steps, *found.warnings, Delta(text)):
        yield event
    yield Answer(text, None, (), "stop", steps, found.warnings, found.usage, found.timings)


def _check(decoding: Decoding) -> None:
    if decoding.regex is not None or decoding.json_schema is not None:
        raise InputError(
            "The reply to the box request has its own format.", param="response_format"
        )
    if (decoding.max_tokens or _BOX_TOKENS) < _BOX_TOKENS:
        raise InputError(f"A box takes up to {_BOX_TOKENS} tokens.", param="max_tokens")
