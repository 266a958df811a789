"""The paper's Figure 3: locate, sample, and answer from the image and its crop."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from PIL.Image import Image

from ...models.engine import Capability, Completion, Delta, Message, Picture, require
from ...models.errors import InputError
from ..events import Notice
from .aids import NO_AIDS, Aids
from .conversation import Conversation
from .layouts import layout_for
from .model import VisionModel
from .options import Options
from .plan import ZoomPlan, resolve
from .results import Answer, Location, Step
from .run import Run
from .second_pass import SecondPass
from .zooms import Zooms

Event = Step | Notice | Delta | Answer


async def answer(
    model: VisionModel, messages: Sequence[Message], options: Options, aids: Aids = NO_AIDS
) -> AsyncGenerator[Event]:
    """Answer a conversation's last question. Yields each zoom, the text, and then the result."""
    plan = resolve(model, options)
    run, conversation = Run(plan.model, options, aids), plan.conversation(messages)
    targets = _targets(plan, conversation, options.image_index)
    zooms = [Zooms(run, plan, conversation, index, is_expression=False) for index in targets]
    steps, warnings = [], []
    for zoom in zooms:
        outcome = await zoom.first()
        for event in [outcome] if isinstance(outcome, Notice) else outcome:
            (steps if isinstance(event, Step) else warnings).append(event)
            yield event

    layout = layout_for(plan.model, conversation, options.brief)
    async with aclosing(SecondPass(run, layout, zooms).outputs(tuple(steps))) as outputs:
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
        guess=reply.text,
    )


def ask(
    model: VisionModel, image: Image, question: str, options: Options, aids: Aids = NO_AIDS
) -> AsyncGenerator[Event]:
    """`answer`, for one question about one image."""
    return answer(model, [Message.user(Picture(image), question)], options, aids)


async def locate(
    model: VisionModel,
    messages: Sequence[Message],
    options: Options,
    is_expression: bool = False,
    aids: Aids = NO_AIDS,
) -> Location:
    """Pass 1 alone, on the latest image, for a question or a referring expression."""
    plan = resolve(model, options)
    run, conversation = Run(plan.model, options, aids), plan.conversation(messages)
    if not (targets := _targets(plan, conversation, options.image_index)):
        raise InputError("A box needs an image, and a locator other than none.", param="locator")
    outcome = await Zooms(run, plan, conversation, targets[-1], is_expression).best()
    if isinstance(outcome, Notice):
        return Location(None, (outcome,), run.usage, run.timings)
    return Location(outcome, (), run.usage, run.timings, boxes=(outcome.box,))


def _targets(plan: ZoomPlan, conversation: Conversation, index: int | None) -> list[int]:
    """The images to zoom into. A caller's box belongs to one: by default, the latest."""
    if conversation.pictures:
        instead = "Serve a vision model."
        require(plan.model.engine, Capability.IMAGES, param="image", instead=instead)
    elif plan.name == "given":
        raise InputError("A box needs an image.", param="box")
    targets = conversation.targets(index)
    return {"none": [], "given": targets[-1:]}.get(plan.name, targets)
