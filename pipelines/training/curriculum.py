"""Writing a portion of the data as a corpus of samples."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from itertools import chain, groupby
from pathlib import Path

from PIL.Image import Image

from ...models.errors import InputError
from ...models.training.corpus import writing
from ..datasets import Question
from ..events import Notice
from ..pages.decoder import read_page
from ..visual_cot import VisionModel
from .samples import Lessons


async def by_image(
    questions: Iterable[Question], max_pixels: int
) -> AsyncGenerator[tuple[Image | Notice, list[Question]]]:
    """Each image with its questions. It may have gone bad since the data was checked."""
    for _, group in groupby(questions, lambda each: (each.image, each.page)):
        own = list(group)
        yield await asyncio.to_thread(_read, own[0], max_pixels), own


async def write_samples(
    model: VisionModel,
    questions: Sequence[Question],
    path: Path,
    *,
    are_captions: bool,
    seed: int,
    max_pixels: int,
    as_published: bool = False,
) -> AsyncGenerator[int | Notice]:
    """Yields the number of questions that each image has dealt with."""
    with writing(path, model.engine.family) as corpus:
        async for image, own in by_image(questions, max_pixels):
            if isinstance(image, Notice):
                yield image
            else:
                lessons = Lessons(model, image, seed, as_published)
                taught = lessons.of_caption if are_captions else lessons.of
                for sample in await asyncio.to_thread(list, chain.from_iterable(map(taught, own))):
                    await asyncio.to_thread(corpus.add, sample)
            yield len(own)


def _read(question: Question, max_pixels: int) -> Image | Notice:
    try:
        return read_page(question.image, question.page, max_pixels).image
    except InputError as error:
        return Notice("image_skipped", f"The image {question.image.name!r} is left out: {error}")
