"""Pass 2: the answer from the image and its crops, and further looks while it is unsure."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from ...models.engine import Completion, Delta
from ...models.errors import InputError
from .conversation import Conversation
from .results import Step
from .run import Run
from .trimming import trimmed
from .zooms import Zooms

SURE_ANSWER = 0.9  # the confidence at which no further zoom is tried


@dataclass(frozen=True)
class _Reading:
    """An answer that is held back, because a later one may replace it."""

    deltas: list[Delta]
    completion: Completion

    @property
    def is_sure(self) -> bool:
        return self.completion.confidence is None or self.sureness >= (True, SURE_ANSWER)

    @property
    def sureness(self) -> tuple[bool, float]:
        """A model that repeats itself until it is cut off is very confident of each token."""
        return self.completion.finish_reason == "stop", self.completion.confidence or 0


def second_pass(
    run: Run, conversation: Conversation, steps: Sequence[Step], zooms: Sequence[Zooms]
) -> AsyncGenerator[Step | Delta | Completion]:
    """Yields any further zooms, the text, and then its completion."""
    if any(zoom.can_go_on for zoom in zooms) or _has_band(zooms):
        return _surest(run, conversation, steps, zooms)
    return _reply(run, conversation, steps)


async def _surest(
    run: Run, conversation: Conversation, steps: Sequence[Step], zooms: Sequence[Zooms]
) -> AsyncGenerator[Step | Delta | Completion]:
    """Read the band that an unsure answer came from, and then add another place, in turn."""
    best = last = await _read(run, conversation, steps, _has_band(zooms))
    while not best.is_sure:
        attention = last.completion.attention
        if attention is not None and (band := await zooms[0].closer(attention)):
            more, shown = [band], (conversation.with_tiles(band.image_index, ((band.crop,),)), ())
        elif more := [step for zoom in zooms if zoom.can_go_on and (step := await zoom.another())]:
            steps = [*steps, *more]
            shown = conversation, steps
        else:
            break
        try:
            last = await _read(run, *shown, watched=bool(shown[1]) and _has_band(zooms))
        except InputError:  # the context is full
            break
        best = max(last, best, key=lambda reading: reading.sureness)
        for step in more:
            yield step
    for output in (*best.deltas, best.completion):
        yield output


def _has_band(zooms: Sequence[Zooms]) -> bool:
    """An answer about several images needs them all, so no one band can stand for its crops."""
    return len(zooms) == 1 and zooms[0].can_look_closer


async def _read(
    run: Run, conversation: Conversation, steps: Sequence[Step], watched: bool
) -> _Reading:
    *deltas, completion = [output async for output in _reply(run, conversation, steps, watched)]
    assert isinstance(completion, Completion)
    return _Reading([each for each in deltas if isinstance(each, Delta)], completion)


async def _reply(
    run: Run, conversation: Conversation, steps: Sequence[Step], watched: bool = False
) -> AsyncGenerator[Delta | Completion]:
    model, options, decoding = run.model, run.options, run.answer_decoding
    if watched:
        decoding = replace(decoding, attention=True, heads=model.calibration.heads)
    with run.timing("answer"):
        turns = await asyncio.to_thread(conversation.with_crops, model, steps, options.brief)
        async with aclosing(trimmed(model.engine.generate(turns, decoding), options)) as outputs:
            while not isinstance(reply := await anext(outputs), Completion):
                yield reply
    run.usage += reply.usage
    yield reply
