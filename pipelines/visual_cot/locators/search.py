"""The `search` locator: the model is shown each part of the image, and the surest reading wins."""

import asyncio
import math

from ....models.engine import Completion
from ...boxes import Box
from ...concurrency import together
from ...events import Notice
from ..focus import context_size, windows
from ..run import Run
from .base import DRAFT, Found, Locator, Query, Traits

OVERLAP = 0.15  # of a window's side, so that a line on a seam is whole in one of them


async def _find(run: Run, query: Query) -> list[Found] | Notice:
    """It needs only log-probabilities. The windows are the same for every question on an image."""
    width, height = window = context_size(query.size, run.model.dialect.least_crop)
    stride = math.ceil(width * (1 - OVERLAP)), math.ceil(height * (1 - OVERLAP))
    places = windows(query.size, window, stride)
    drafts = await together(_read(run, query, place) for place in places)
    if not any(draft.tokens for draft in drafts):
        message = (
            "The engine gave no log-probabilities to compare the parts of the image by, so there "
            "was no zoom. Give a `box`, or serve the model on a local engine."
        )
        return Notice("no_locator", message)
    ranked = sorted(zip(places, drafts, strict=True), key=lambda each: -_rating(each[1]))
    return [
        Found(place, draft.text.strip(), context=place, weight=float(rank == 0))
        for rank, (place, draft) in enumerate(ranked)
    ]


async def _read(run: Run, query: Query, place: Box) -> Completion:
    crop = await asyncio.to_thread(query.conversation.pictures[0].image.crop, place.pixels())
    return await run.first_pass(query.within(crop).draft, DRAFT)


def _rating(draft: Completion) -> float:
    """The mean log-probability of its tokens."""
    return draft.logprob / len(draft.tokens) if draft.logprob is not None else -math.inf


_TRAITS = Traits(looks_again=True, drafts=True)
SEARCH = Locator("search", "The part that is read most surely", _find, _TRAITS)
