"""One request's way through the passes: what it asked for, and what it has spent."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from ...models.engine import (
    Capability,
    Completion,
    Decoding,
    Message,
    Picture,
    Usage,
    complete,
    require,
)
from ...models.errors import InputError
from ...models.families import UNLISTED
from .conversation import Conversation
from .dialects import VISCOT
from .model import VisionModel
from .options import Options
from .results import Timings
from .sampler import Sampler

BY_MAP = ("attention", "learned")  # the locators that read the model's attention


class Run:
    """Making one settles the preset and the locator, and refuses what the engine can't do."""

    def __init__(self, model: VisionModel, options: Options) -> None:
        if options.preset == "paper":
            model = replace(model, dialect=VISCOT, writes_boxes=True, rambles=False)
        self.model, self.options = model, options
        self.locator = _locator(model, options)
        self.sampler = _sampler(model, options.sampler, self.locator)
        self.usage, self.timings = Usage(), Timings()
        self._started = time.perf_counter()
        self._check()

    def conversation(self, messages: Sequence[Message]) -> Conversation:
        """With each picture as this run shows it. A model that deals in boxes sees their frame."""
        deals_in_boxes = self.model.writes_boxes and self.locator not in ("none", *BY_MAP)
        padded = deals_in_boxes and self.model.dialect.frame.padded

        def shown(part: str | Picture) -> str | Picture:
            if isinstance(part, str):
                return part
            return Picture(
                part.image, "high" if self.options.detail == "high" else part.detail, padded
            )

        return Conversation.of([replace(m, parts=tuple(map(shown, m.parts))) for m in messages])

    @property
    def may_skip(self) -> bool:
        """Whether a needless zoom is left out: when nothing about it was asked for.

        Never for a model that was trained or calibrated to get a crop, or whose view isn't known.
        """
        options = self.options
        is_open = options.locator == "auto" and options.box is None and not options.reasoning
        is_known = self.model.engine.family is not UNLISTED
        expects_crop = self.model.expects_square or self.model.calibration.locator is not None
        return is_open and is_known and not expects_crop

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
    def timing(self, stage: Literal["locate", "sample", "answer"]) -> Iterator[None]:
        start = time.perf_counter()
        yield
        now = time.perf_counter()
        setattr(self.timings, stage, getattr(self.timings, stage) + (now - start) * 1000)
        self.timings.total = (now - self._started) * 1000

    def _check(self) -> None:
        engine = self.model.engine
        if self.locator == "learned" and self.model.calibration.probe is None:
            raise InputError(
                f'{engine.name} has no "learned" locator. A `calibrate` job fits one from a few '
                "hundred boxes, on the transformers engine: ask for the model that it makes.",
                param="locator",
                code="unsupported",
            )
        if self.locator in BY_MAP:
            instead = 'Use the locator "generate" or "search", or the transformers engine.'
            require(engine, Capability.ATTENTION, param="locator", instead=instead)
        if self.options.decoding.regex is not None:
            instead = "Use a JSON schema, or a local engine."
            require(engine, Capability.REGEX, param="response_format", instead=instead)
        if self.options.reasoning and self.locator not in ("generate", *BY_MAP):
            raise InputError(
                'Reasoning steps are written while locating: they need the locator "generate" or '
                '"attention", and no `box`.',
                param="reasoning",
            )


def _locator(model: VisionModel, options: Options) -> str:
    if options.max_zooms == 0:
        return "none"
    if options.box is not None:
        return "given"
    if options.locator != "auto":
        return options.locator
    if model.calibration.locator and not options.preset:
        return model.calibration.locator
    if model.writes_boxes:
        return "generate"
    return "attention" if model.can(Capability.ATTENTION) else "search"


def _sampler(model: VisionModel, sampler: Sampler, locator: str) -> Sampler:
    """The paper's square goes with its model, its switches and its ablations."""
    is_papers = model.expects_square or sampler != Sampler() or locator in ("center", "random")
    return replace(sampler, shape=sampler.shape or ("square" if is_papers else "fitted"))
