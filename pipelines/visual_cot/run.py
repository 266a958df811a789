"""One request's way through the passes: what it asked for, and what it has spent."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from ...models.engine import Completion, Decoding, Message, Usage, complete
from ..events import Notice
from .aids import NO_AIDS, Aids
from .model import VisionModel
from .options import Options
from .results import Timings


class Run:
    def __init__(self, model: VisionModel, options: Options, aids: Aids = NO_AIDS) -> None:
        self.model, self.options, self.aids = model, options, aids
        self.usage, self.timings = Usage(), Timings()
        self.notices: list[Notice] = []  # of aids that it had to do without
        self._started = time.perf_counter()

    @property
    def is_short_answer(self) -> bool:
        """A few words, in a form of the model's choosing."""
        decoding = self.options.decoding
        return self.options.brief and decoding.regex is None and decoding.json_schema is None

    @property
    def answer_decoding(self) -> Decoding:
        decoding = self.options.decoding
        if self.is_short_answer and self.model.rambles:
            return replace(decoding, stop=(*decoding.stop, "\n"))
        return decoding

    async def first_pass(self, messages: Sequence[Message], decoding: Decoding) -> Completion:
        decoding = replace(decoding, cache_salt=self.options.decoding.cache_salt)
        completion = await complete(self.model.engine, messages, decoding)
        self.usage += completion.usage
        return completion

    @contextmanager
    def timing(
        self, stage: Literal["read", "locate", "sample", "answer", "ground"]
    ) -> Iterator[None]:
        start = time.perf_counter()
        yield
        now = time.perf_counter()
        setattr(self.timings, stage, getattr(self.timings, stage) + (now - start) * 1000)
        self.timings.total = (now - self._started) * 1000
