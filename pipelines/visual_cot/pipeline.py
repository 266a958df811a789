"""The paper's Figure 3: locate, sample, and answer from the image and its crop."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from PIL.Image import Image

from ...models.engine import Capability, Completion, Delta, Message, Picture, require
from ...models.errors import InputError
from ..boxes import Box
from ..events import Notice
from .conversation import Conversation
from .locators import LOCATORS, Query
from .model import VisionModel
from .options import Options
from .results import Answer, Location, Step
from .run import Run
from .trimming import trimmed

Event = Step | Notice | Delta | Answer


async def answer(
    model: VisionModel, messages: Sequence[Message], options: Options
) -> AsyncGenerator[Event]:
    """Answer a conversation's last question. Yields each zoom, the text, and then the result."""
    run = Run(model, options)
    conversation = run.conversation(messages)
    steps, warnings = [], []
    for index in _targets(run, conversation):
        outcome = await _zoom(run, conversation, index)
        (steps if isinstance(outcome, Step) else warnings).append(outcome)
        yield outcome

    turns = conversation.with_crops(run.model, steps, options.brief)
    with run.timing("answer"):
        outputs = trimmed(model.engine.generate(turns, run.answer_decoding), options)
        async with aclosing(outputs):
            while not isinstance(reply := await anext(outputs), Completion):
                yield reply
    if reply.finish_reason == "length" and options.brief:
        warnings.append(Notice("answer_cut_short", "The answer ran into `max_tokens`."))
        yield warnings[-1]
    yield Answer(
        reply.text,
        reply.confidence,
        reply.tokens,
        reply.finish_reason,
        tuple(steps),
        tuple(warnings),
        run.usage + reply.usage,
        run.timings,
    )


def ask(model: VisionModel, image: Image, question: str, options: Options) -> AsyncGenerator[Event]:
    """`answer`, for one question about one image."""
    return answer(model, [Message.user(Picture(image), question)], options)


async def locate(
    model: VisionModel, messages: Sequence[Message], options: Options, is_expression: bool = False
) -> Location:
    """Pass 1 alone, on the latest image, for a question or a referring expression."""
    run = Run(model, options)
    conversation = run.conversation(messages)
    if not (targets := _targets(run, conversation)):
        raise InputError("A box needs an image, and a locator other than none.", param="locator")
    outcome = await _zoom(run, conversation, targets[-1], is_expression)
    if isinstance(outcome, Notice):
        return Location(None, (outcome,), run.usage, run.timings)
    return Location(outcome, (), run.usage, run.timings)


async def _zoom(
    run: Run, conversation: Conversation, index: int, is_expression: bool = False
) -> Step | Notice:
    image = conversation.pictures[index].image
    with run.timing("locate"):
        found = await LOCATORS[run.locator](run, Query(conversation.about(index), is_expression))
    if isinstance(found, Notice):
        return found
    with run.timing("sample"):
        least = max(run.model.dialect.least_crop, found.least_crop)
        region = run.options.sampler.region(found.box, image.size, least)
        crop = await asyncio.to_thread(image.crop, region.pixels())
    return Step(
        run.locator, index, Box(*found.box.pixels()), region, crop, found.raw, found.thought
    )


def _targets(run: Run, conversation: Conversation) -> list[int]:
    """The images to zoom into. A caller's box belongs to one: by default, the latest."""
    if conversation.pictures:
        require(run.model.engine, Capability.IMAGES, param="image", instead="Serve a vision model.")
    elif run.locator == "given":
        raise InputError("A box needs an image.", param="box")
    targets = conversation.targets(run.options.image_index)
    return {"none": [], "given": targets[-1:]}.get(run.locator, targets)
