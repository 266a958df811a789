"""Pass 2: the answer from the image and its crops, and further looks while it is unsure."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial

from ...models.engine import Completion, Delta, Message, Usage
from ...models.errors import InputError
from ..events import Notice
from ..grounding import Decision
from .answer_text import trimmed
from .layouts.base import BandLayout, CropLayout
from .layouts.pictures import InPlace
from .results import Step
from .run import Run
from .zooms import Zooms

SURE_ANSWER = 0.9  # the confidence at which no further zoom is tried
RUN_ON = 64  # tokens. A short answer that is cut off after so many is repeating itself.

_CROP_ALONE = Notice("crop_alone", "The engine refuses so many images, so it saw the crop alone.")

_Turns = Callable[[], list[Message]]  # laid out on a thread, since that may cut crops apart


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


@dataclass
class SecondPass:
    run: Run
    layout: CropLayout
    zooms: Sequence[Zooms]
    shown: Sequence[Step] = ()  # the zooms that the answer was read from
    _last: str = ""  # reading, which the next mostly repeats

    async def outputs(
        self, steps: Sequence[Step]
    ) -> AsyncGenerator[Step | Notice | Delta | Completion]:
        """Yields any further zooms, the text, and then its completion."""
        try:
            async with aclosing(self._outputs(steps)) as outputs:
                async for output in outputs:
                    yield output
        except InputError as error:
            is_lone = len(self.layout.conversation.pictures) == 1
            if not (error.code == "too_many_images" and is_lone and steps):
                raise
            yield _CROP_ALONE
            alone = InPlace(**vars(self.layout))
            async with aclosing(self._reply(partial(alone.turns, steps))) as outputs:
                async for output in outputs:
                    yield output

    async def unasked(self, steps: Sequence[Step], settled: Decision) -> AsyncGenerator[Completion]:
        """Where the page's words have settled the answer, the reply is what was read in those."""
        self.shown = tuple(steps)
        yield Completion(settled.readings["text"].text, (), "stop", Usage())

    def _outputs(self, steps: Sequence[Step]) -> AsyncGenerator[Step | Delta | Completion]:
        self.shown = steps
        if any(zoom.can_go_on for zoom in self.zooms) or self._bands:
            return self._surest(steps)
        return self._reply(partial(self.layout.turns, steps))

    async def _surest(self, steps: Sequence[Step]) -> AsyncGenerator[Step | Delta | Completion]:
        best = None
        async with aclosing(self._readings(steps)) as readings:
            async for new_steps, shown, reading in readings:
                for step in new_steps:
                    yield step
                if best is None or reading.rank >= best.rank:
                    best, self.shown = reading, shown
                if best.is_sure:
                    break
        assert best is not None
        for output in (*best.deltas, best.completion):
            yield output

    async def _readings(
        self, steps: Sequence[Step]
    ) -> AsyncGenerator[tuple[list[Step], Sequence[Step], _Reading]]:
        """Of the crops, their band, the crops and one more, and so on, with new and shown zooms."""
        zooms, turns = self.zooms, self.layout.turns
        yield [], steps, (reading := await self._read(partial(turns, steps), bool(self._bands)))
        with suppress(InputError):  # the context is full
            while True:
                bands = self._bands
                if bands and (band := await zooms[0].closer(bands, reading.completion)):
                    yield [band], [band], await self._read(partial(bands.band_turns, band))
                more = [step for zoom in zooms if zoom.can_go_on and (step := await zoom.another())]
                if not more:
                    return
                steps = [*steps, *more]
                yield (
                    more,
                    steps,
                    (reading := await self._read(partial(turns, steps), bool(self._bands))),
                )

    @property
    def _in_view(self) -> str:
        return " ".join(zoom.text_in(self.shown) for zoom in self.zooms).strip()

    @property
    def _bands(self) -> BandLayout | None:
        """An answer about several images needs them all, so no one band can stand for its crops."""
        is_wanted = len(self.zooms) == 1 and self.zooms[0].can_look_closer
        return self.layout if is_wanted and isinstance(self.layout, BandLayout) else None

    async def _read(self, turns: _Turns, watch: bool = False) -> _Reading:
        *deltas, completion = [output async for output in self._reply(turns, watch)]
        assert isinstance(completion, Completion)
        is_cut_off = completion.finish_reason == "length" and len(completion.tokens) >= RUN_ON
        deltas = [each for each in deltas if isinstance(each, Delta)]
        return _Reading(deltas, completion, is_cut_off and self.run.is_short_answer)

    async def _reply(
        self, turns: _Turns, watch: bool = False
    ) -> AsyncGenerator[Delta | Completion]:
        run, words = self.run, (each.raw or "" for each in self.shown if each.source != "zoom")
        expected, in_view = self._last or " ".join(words), self._in_view
        decoding = replace(run.answer_decoding, expected=expected, in_view=in_view)
        if watch:
            decoding = replace(decoding, attention=True, heads=run.model.calibration.heads)
        with run.timing("answer"):
            messages = [*await asyncio.to_thread(turns), *run.options.sequel]
            written = run.model.engine.generate(messages, decoding)
            async with aclosing(trimmed(written, run.options)) as outputs:
                while not isinstance(reply := await anext(outputs), Completion):
                    yield reply
        run.usage += reply.usage
        self._last = reply.text
        yield reply
