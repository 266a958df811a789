"""Appendix A.3: the story or the instructions, told with the help of the new steps."""

from collections.abc import Sequence

from ...models.engine import Message
from ..concurrency import together
from . import prompts
from .context import Context
from .records import Foveation, Step
from .sentences import overlap
from .texts import COPIED_WORDS


async def visual_storytelling(context: Context, steps: Sequence[Step], about: Foveation) -> str:
    """A passage for each given step and the new ones after it. Each sees the story so far."""
    passages: list[str] = []
    for step in _given(steps):
        now = [step, *_new_after(step.position, steps)]
        passage = await _passage(context, prompts.story(about, passages, now))
        is_copy = any(overlap(passage, told) >= COPIED_WORDS for told in passages)
        if is_copy and context.options.reject_copies:  # it can't copy a story that it doesn't see
            passage = await _passage(context, prompts.story(about, [], now))
        passages.append(passage)
    return "\n".join(passages)


async def instruction_summarization(
    context: Context, steps: Sequence[Step], about: Foveation
) -> str:
    """An instruction for each given step. Each sees only the new steps around it, so all batch."""
    asked = [
        prompts.instruction(
            about, _new_after(step.position - 1, steps), step, _new_after(step.position, steps)
        )
        for step in _given(steps)
    ]
    return "\n".join(await together(_passage(context, messages) for messages in asked))


TASKS = {"story": visual_storytelling, "instructions": instruction_summarization}


def _given(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.origin == "input"]


def _new_after(position: float, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if position < step.position < position + 1]


async def _passage(context: Context, messages: Sequence[Message]) -> str:
    text, _ = await context.write_line(messages, 96)
    if not text:
        raise context.empty_reply("passage for the task")
    return text
