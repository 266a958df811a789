"""From a data set's stories to requests."""

import asyncio
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from ..datasets import Story, StoryStep
from ..pages.decoder import read_page
from .records import Step, Visual
from .request import Options, Request


def pool_for(stories: Sequence[Story], index: int, size: int) -> tuple[Path, ...]:
    """Images of the stories nearest in the data, which in VIST are the rest of the album."""
    own = {step.image for step in stories[index].steps}
    offsets = chain.from_iterable((-far, far) for far in range(1, len(stories)))
    near = (stories[index + by] for by in offsets if 0 <= index + by < len(stories))
    pool: dict[Path, None] = {}
    for story in islice(near, 2 * size):  # bounded, for data in which few stories have images
        pool.update(
            (step.image, None) for step in story.steps if step.image and step.image not in own
        )
    return tuple(pool)[:size]


async def request_for(
    story: Story, options: Options, pool: Sequence[Path], max_pixels: int
) -> Request:
    steps = [await step_of(step, max_pixels) for step in story.steps]
    visuals = [await _visual(path, max_pixels) for path in pool]
    return Request(tuple(steps), options, tuple(visuals), story.title)


async def step_of(step: StoryStep, max_pixels: int) -> Step:
    return Step(step.text, await _visual(step.image, max_pixels) if step.image else None)


async def _visual(path: Path, max_pixels: int) -> Visual:
    return await asyncio.to_thread(lambda: Visual.of(read_page(path, None, max_pixels).image))
