"""Pass 2: the answer from the image and its crops, and further looks while it is unsure."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace

from ...models.engine import Completion, Delta
from ...models.errors import InputError
from .answer_text import trimmed
from .conversation import Conversation
from .results import Step
from .run import Run
from .zooms import Zooms

SURE_ANSWER = 0.9  # the confidence at which no further zoom is tried
RUN_ON = 64  # tokens. A short answer that is cut off after so many is repeating itself.


@dataclass(frozen=True)
class _Reading:
    """An answer that is held back, because a later one may replace it."""

    deltas: list[Delta]
    completion: Completion
    runs_on: bool  # a model that does is very confident of each token

    @property
    def is_sure(self) -> bool:
        return not self.runs_on and (self.completion.confidence or 1) >= SURE_ANSWER

    @property
    def rank(self) -> tuple[bool, bool, float]:
        return bool(self.completion.text), not self.runs_on, self.completion.confidence or 0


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
    best = None
    async with aclosing(_readings(run, conversation, steps, zooms)) as readings:
        async for new_steps, reading in readings:
            for step in new_steps:
                yield step
            if best is None or reading.rank >= best.rank:
                best = reading
            if best.is_sure:
                break
    assert best is not None
    for output in (*best.deltas, best.completion):
        yield output


async def _readings(
    run: Run, conversation: Conversation, steps: Sequence[Step], zooms: Sequence[Zooms]
) -> AsyncGenerator[tuple[list[Step], _Reading]]:
    """Of the crops, of their band, of the crops and one more, and so on, with their new zooms."""
    yield [], (reading := await _read(run, conversation, steps, watched=_has_band(zooms)))
    with suppress(InputError):  # the context is full
        while True:
            if _has_band(zooms) and (band := await zooms[0].closer(reading.completion)):
                alone = conversation.with_tiles(band.image_index, ((band.crop,),))
                yield [band], await _read(run, alone, (), watched=False)
            more = [step for zoom in zooms if zoom.can_go_on and (step := await zoom.another())]
            if not more:
                return
            steps = [*steps, *more]
            yield more, (reading := await _read(run, conversation, steps, watched=_has_band(zooms)))


def _has_band(zooms: Sequence[Zooms]) -> bool:
    """An answer about several images needs them all, so no one band can stand for its crops."""
    return len(zooms) == 1 and zooms[0].can_look_closer


async def _read(
    run: Run, conversation: Conversation, steps: Sequence[Step], *, watched: bool
) -> _Reading:
    *deltas, completion = [output async for output in _reply(run, conversation, steps, watched)]
    assert isinstance(completion, Completion)
    is_cut_off = completion.finish_reason == "length" and len(completion.tokens) >= RUN_ON
    deltas = [each for each in deltas if isinstance(each, Delta)]
    return _Reading(deltas, completion, is_cut_off and run.is_short_answer)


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
