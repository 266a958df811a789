"""The paper's Figure 3: locate, sample, and answer from the image and its crop."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from PIL.Image import Image

from ...models.engine import Capability, Completion, Delta, Message, Picture, require
from ...models.errors import InputError
from ..events import Notice
from .conversation import Conversation
from .model import VisionModel
from .options import Options
from .results import Answer, Location, Step
from .run import Run
from .second_pass import second_pass
from .zooms import Zooms

Event = Step | Notice | Delta | Answer


async def answer(
    model: VisionModel, messages: Sequence[Message], options: Options
) -> AsyncGenerator[Event]:
    """Answer a conversation's last question. Yields each zoom, the text, and then the result."""
    run = Run(model, options)
    conversation = run.conversation(messages)
    zooms = [Zooms(run, conversation, index) for index in _targets(run, conversation)]
    steps, warnings = [], []
    for zoom in zooms:
        outcome = await zoom.first()
        for event in [outcome] if isinstance(outcome, Notice) else outcome:
            (steps if isinstance(event, Step) else warnings).append(event)
            yield event

    async with aclosing(second_pass(run, conversation, tuple(steps), zooms)) as outputs:
        while not isinstance(reply := await anext(outputs), Completion):
            if isinstance(reply, Step):
                steps.append(reply)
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
        run.usage,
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
    outcome = await Zooms(run, conversation, targets[-1], is_expression).best()
    if isinstance(outcome, Notice):
        return Location(None, (outcome,), run.usage, run.timings)
    return Location(outcome, (), run.usage, run.timings)


def _targets(run: Run, conversation: Conversation) -> list[int]:
    """The images to zoom into. A caller's box belongs to one: by default, the latest."""
    if conversation.pictures:
        require(run.model.engine, Capability.IMAGES, param="image", instead="Serve a vision model.")
    elif run.locator == "given":
        raise InputError("A box needs an image.", param="box")
    targets = conversation.targets(run.options.image_index)
    return {"none": [], "given": targets[-1:]}.get(run.locator, targets)
