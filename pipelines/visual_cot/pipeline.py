"""The paper's Figure 3: locate, sample, and answer from the image and its crop. Then prove it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from PIL.Image import Image

from ...models.engine import Capability, Completion, Delta, Message, Picture, require
from ...models.errors import InputError
from ..events import Notice
from .aids import NO_AIDS, Aids
from .conversation import Conversation
from .layouts import layout_for
from .locators.base import ABSENT
from .model import VisionModel
from .options import Options
from .plan import ZoomPlan, resolve
from .proof import prove
from .results import Answer, Location, Step
from .run import Run
from .second_pass import SecondPass
from .sheets import Sheet, sheet_of
from .zooms import Zooms

Event = Step | Notice | Delta | Answer

_CUT_SHORT = Notice("answer_cut_short", "The answer ran into `max_tokens`.")


async def answer(
    model: VisionModel, messages: Sequence[Message], options: Options, aids: Aids = NO_AIDS
) -> AsyncGenerator[Event]:
    """Answer a conversation's last question. Yields each zoom, the text, and then the result."""
    plan = resolve(model, options, aids)
    run = Run(plan.model, options, aids)
    sheets, conversation = await _sheets(run, plan, plan.conversation(messages))
    zooms = [Zooms(run, plan, conversation, sheet) for sheet in sheets.values() if plan.locator]
    is_held = plan.grounds and run.is_short_answer  # the page's own characters may replace it
    settled = await zooms[0].settled() if is_held and len(zooms) == 1 else None
    steps, warnings = [], list(run.notices)
    for notice in run.notices:
        yield notice
    for zoom in zooms:
        if isinstance(outcome := await zoom.first(), Notice):
            warnings.append(outcome)
            yield outcome
        for step in [] if isinstance(outcome, Notice) else outcome:
            steps.append(step)
            yield sheets[step.image_index].step(step)

    second = SecondPass(run, layout_for(plan.model, conversation, options.brief), zooms)
    replies = second.unasked(steps, settled) if settled else second.outputs(tuple(steps))
    async with aclosing(replies) as outputs:
        while not isinstance(reply := await anext(outputs), Completion):
            if isinstance(reply, Step):
                steps.append(reply)
                yield sheets[reply.image_index].step(reply)
            elif isinstance(reply, Notice):
                warnings.append(reply)
                yield reply
            elif not is_held:
                yield reply

    asked = list(sheets.values()) if plan.grounds and not reply.calls else []
    proof = await prove(run, asked, reply, second.shown, settled)
    if is_held and proof.text:
        yield Delta(proof.text)
    if reply.finish_reason == "length" and options.brief and proof.text == reply.text:
        warnings.append(_CUT_SHORT)
        yield _CUT_SHORT
    marked = (replace(sheets[s.image_index].step(s), chosen=s in proof.chosen) for s in steps)
    yield Answer(
        proof.text,
        proof.confidence,
        reply.tokens,
        reply.finish_reason,
        tuple(marked),
        tuple(warnings),
        run.usage,
        run.timings,
        proof.status,
        reply.text,
        proof.evidence,
        proof.readings,
        reply.calls,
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
    plan = resolve(model, replace(options, ground=False), aids)
    run, conversation = Run(plan.model, options, aids), plan.conversation(messages)
    if not (plan.locator and (targets := _targets(plan, conversation, options.image_index))):
        raise InputError("A box needs an image, and a locator other than none.", param="locator")
    sheet, conversation = await sheet_of(run, conversation, targets[-1], plan.reads, options.box)
    outcome = await Zooms(run, plan, conversation, sheet, is_expression).best()
    if isinstance(outcome, Notice):
        status = "not_found" if outcome.code == ABSENT else "unverified"
        return Location(None, (outcome,), run.usage, run.timings, status)
    step, matches = outcome
    boxes = tuple(sheet.back(each.box) for each in matches)
    step = replace(sheet.step(step), chosen=True)
    return Location(step, (), run.usage, run.timings, "unverified", matches[0].score, boxes)


async def _sheets(
    run: Run, plan: ZoomPlan, conversation: Conversation
) -> tuple[dict[int, Sheet], Conversation]:
    sheets = {}
    for index in _targets(plan, conversation, run.options.image_index):
        box = run.options.box if plan.name == "given" else None
        sheets[index], conversation = await sheet_of(run, conversation, index, plan.reads, box)
    return sheets, conversation


def _targets(plan: ZoomPlan, conversation: Conversation, index: int | None) -> list[int]:
    """The images that the question is about. A caller's box belongs to one: the latest."""
    if conversation.pictures:
        instead = "Serve a vision model."
        require(plan.model.engine, Capability.IMAGES, param="image", instead=instead)
    elif plan.name == "given":
        raise InputError("A box needs an image.", param="box")
    targets = conversation.targets(index)
    return targets[-1:] if plan.name == "given" else targets
