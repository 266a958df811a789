"""What the two kinds that infill a data set share: its stories, the options and the models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...models.errors import InputError
from ...pipelines.datasets import Story, stories
from ...pipelines.evaluation.provenance import Weights
from ...pipelines.events import Notice
from ...pipelines.infilling import Models, Options
from ...pipelines.infilling.stories import pool_for, request_for
from ..schemas.infill_jobs import StoriesRequest
from .kind import Context
from .rows import sound_rows


@dataclass(frozen=True)
class Sequenced:
    """A story, with the images that it may retrieve."""

    story: Story
    pool: tuple[Path, ...]


@dataclass(frozen=True)
class Corpus:
    options: Options
    stories: list[Sequenced]

    @classmethod
    def read(cls, request: StoriesRequest, context: Context) -> Self:
        options, read = _options(request, context), sound_rows(stories, context, request.skip_bad)
        size = request.pool_size if options.images == "retrieve" else 0
        sequenced = [Sequenced(story, pool_for(read, n, size)) for n, story in enumerate(read)]
        if size and (bare := next((each.story for each in sequenced if not each.pool), None)):
            message = (
                f"There is nothing to retrieve for {bare.id}: no story near it has other images."
            )
            raise InputError(message, param="images")
        return cls(options, sequenced)


async def models_for(context: Context, options: Options, chosen: Sequence[Sequenced]) -> Models:
    """Those of the story that needs most. Options that don't go together are refused here."""

    def needs(each: Sequenced) -> tuple[bool, ...]:
        steps = each.story.steps
        return any(not step.text for step in steps), any(bool(step.image) for step in steps)

    most = max(chosen, key=needs)
    request = await request_for(most.story, options, most.pool[:1])
    if options.image_source == "generate":  # another story may lack the images that this one has
        request = replace(request, options=replace(options, depth=max(options.depth, 1)))
    if request.needs_captioner:
        await context.model()
    roles = context.runtime.infilling
    if await roles.writer.get() is None:
        await context.model()
    return await roles.models(request)


def check_work(context: Context, options: Options, story: Story) -> None:
    """A request's limits hold for each story, since all its images are in memory at once."""
    without_image = sum(step.image is None for step in story.steps)
    context.runtime.settings.check_infill_work(options, len(story.steps), without_image)


def weights_of(models: Models) -> dict[str, Weights]:
    roles = {role: model for role, model in vars(models).items() if model}
    return {role: Weights(m.name, getattr(m, "revision", None)) for role, m in roles.items()}


def _options(request: StoriesRequest, context: Context) -> Options:
    options, runtime = request.to_options(), context.runtime
    needs_images = (
        options.method == "coi"
        or "coi" in (getattr(request, "rivals", None) or ())
        or options.from_neighbours
        or options.compare_with == "images"
    )
    if "images" in request.model_fields_set or needs_images or options.method == "cot":
        return options
    if runtime.settings.diffusion_model or runtime.infilling.has_gpu():
        return options
    message = 'There is no GPU, so no images are drawn. `images: "generate"` draws them anyway.'
    context.warn(Notice("no_images", message))
    return replace(options, images="none")
