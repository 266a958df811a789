"""The locators that go by a map of the small view, made while the model drafts an answer."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from ....models.engine import Capability, Completion, Decoding, require
from ....models.errors import InputError
from ..focus import Array, contexts, foci
from ..model import VisionModel
from ..run import Run
from .base import DRAFT, Found, Locator, Query, Traits

THOUGHT_TOKENS = 128
SPARE_PLACES = 2  # the windows come in order of breadth, so the best rival may not be the next


async def _attend(run: Run, query: Query) -> list[Found]:
    """Where the model looks while it drafts an answer from the small view."""
    heads = run.model.calibration.heads
    draft = await _draft(run, query, lambda base: replace(base, attention=True, heads=heads))
    assert draft.attention is not None
    return await asyncio.to_thread(_places, run, query, draft, draft.attention)


async def _probe(run: Run, query: Query) -> list[Found]:
    """Where a head that was fitted to the user's own boxes points, given the same draft."""
    probe = run.model.calibration.probe
    assert probe is not None
    draft = await _draft(run, query, probe.decoding)
    return await asyncio.to_thread(_places, run, query, draft, probe.weigh(draft))


async def _draft(run: Run, query: Query, watched: Callable[[Decoding], Decoding]) -> Completion:
    if not run.options.reasoning:
        return await run.first_pass(query.draft, watched(DRAFT))
    turns = query.conversation.asking(f"{query.question}\nThink step by step.")
    return await run.first_pass(turns, watched(Decoding(max_tokens=THOUGHT_TOKENS)))


def _places(run: Run, query: Query, draft: Completion, weights: Array) -> list[Found]:
    model, text = run.model, draft.text.strip()
    padded = model.engine.family.fit == "pad"
    wanted = (run.options.max_zooms or 1) + SPARE_PLACES
    marks, shown = query.marks(model.engine.family), contexts(query.size, model.dialect.least_crop)
    peaks = list(islice(foci(weights, marks, query.size, shown, padded=padded), wanted))
    thought = text if run.options.reasoning else None
    return [Found(p.box, text, thought, p.context, p.share / peaks[0].share, draft) for p in peaks]


def _needs_attention(model: VisionModel) -> None:
    instead = 'Use the locator "generate" or "search", or the transformers engine.'
    require(model.engine, Capability.ATTENTION, param="locator", instead=instead)


def _needs_probe(model: VisionModel) -> None:
    if model.calibration.probe is None:
        message = (
            f'{model.engine.name} has no "learned" locator. A `calibrate` job fits one from a few '
            "hundred boxes, on the transformers engine: ask for the model that it makes."
        )
        raise InputError(message, param="locator", code="unsupported")
    _needs_attention(model)


_TRAITS = Traits(looks_again=True, reads_attention=True, drafts=True, reasons=True)
ATTENTION = Locator("attention", "Where the model looks", _attend, _TRAITS, _needs_attention)
LEARNED = Locator("learned", "Where the calibrated head points", _probe, _TRAITS, _needs_probe)
