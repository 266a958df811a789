"""The bodies of /v1/infill."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ...models.data_urls import data_url
from ...pipelines.events import Notice
from ...pipelines.infilling.records import Infilled, Step, Visual
from ...pipelines.infilling.request import Options
from ...pipelines.types import ImageSource, Method, Neighbours, Task
from .common import Body, ImageString, Reply, Seed, UsageBody, WarningBody, new_id

_LOSSLESS_PIXELS = 640 * 640  # larger pictures go back as JPEG


class InfillFields(Body):
    """All of infilling's options."""

    depth: int = Field(2, ge=0, le=8)
    """Each gap gets 2^depth - 1 new steps. 0 is the baseline of no infilling."""
    text_candidates: int = Field(5, ge=1, le=32)
    """The first is written at temperature 0, and the rest at 0.5."""
    image_candidates: int = Field(4, ge=1, le=16)
    summary_candidates: int = Field(3, ge=1, le=16)
    method: Method = "vcot"
    """`cot` and `coi` are the paper's baselines: text alone, and images alone."""
    images: ImageSource = "generate"
    task: Task | None = None
    """Retell the sequence with its new steps, in `output`."""
    compare_with: Neighbours = "texts"
    """What of its neighbours a candidate text is scored against."""
    reject_copies: bool = True
    """Pass over near-copies of any step. False gives the paper's plain rule."""
    redraws: int = Field(2, ge=0, le=8)
    """Further draws for a gap whose candidates are all near-copies."""
    from_neighbours: bool = False
    """Start each generated image from a blend of its neighbours' pixels."""
    strength: float = Field(0.7, ge=0.05, le=1)
    """How much of that blend is redrawn."""
    stop_similarity: float | None = Field(None, ge=-1, le=1)
    """Leave a gap whose two texts have this cosine or more."""
    seed: Seed = 0

    def to_options(self) -> Options:
        return Options(**self.model_dump(include={f.name for f in dataclasses.fields(Options)}))


class GivenStep(Body):
    text: Annotated[str, Field(max_length=10_000)] = ""
    image: ImageString | None = None


class InfillRequest(InfillFields):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "steps": [{"text": "We bought flour."}, {"text": "The bread was delicious."}],
                    "images": "none",
                }
            ]
        }
    )

    steps: list[GivenStep] = Field(max_length=200)
    """Two or more, each with a text, an image or both."""
    title: Annotated[str, Field(max_length=1000)] | None = None
    """It helps the summary, and so the focus."""
    pool: list[ImageString] = Field([], max_length=500)
    """What `images: "retrieve"` picks from."""
    include: list[Literal["candidate_images"]] = Field(default=[], fail_fast=True)
    """Also return the images that were not chosen."""
    stream: bool = False
    """Send `progress`, `step` and `warning` events, then one `result` or `error`."""


class TextCandidateBody(Reply):
    text: str
    score: float
    """Its mean cosine with the two neighbours."""
    temperature: float
    likeness: float
    """To the step that it is most like. 1 or more makes it a near-copy."""
    rejected: bool


class ImageCandidateBody(Reply):
    score: float | None
    """Its cosine with the step's text. Null if the safety checker withheld it."""
    pool_index: int | None
    image: str | None


class CandidatesBody(Reply):
    texts: list[TextCandidateBody]
    images: list[ImageCandidateBody]


class InfillStepBody(Reply):
    origin: Literal["input", "infill"]
    depth: int
    position: float
    """Given steps lie at 0, 1, 2…, and a new one midway between its neighbours."""
    text: str
    caption: str | None
    image: str | None
    pool_index: int | None
    candidates: CandidatesBody | None
    """Null for a given step that needed no choice."""


class SummaryBody(Reply):
    text: str
    logprob: float | None


class InfillReply(Reply):
    id: str
    summary: str | None
    focus: str | None
    summary_candidates: list[SummaryBody]
    steps: list[InfillStepBody]
    output: str | None
    """The story or the instructions, a line for each given step."""
    warnings: list[WarningBody]
    usage: UsageBody


class InfillBodies:
    """Makes one request's bodies, and encodes each picture once. Use it off the event loop."""

    def __init__(
        self,
        include: Collection[str] = (),
        keep: Callable[[Visual | None], str | None] | None = None,
    ) -> None:
        """`keep` stores a picture and names it. Without it, pictures are data URLs."""
        self._all_images = "candidate_images" in include
        self._url = functools.cache(keep or _url_if_any)

    def step(self, step: Step) -> InfillStepBody:
        images = [
            ImageCandidateBody(
                score=one.score,
                pool_index=one.pool_index,
                image=self._url(one.visual) if self._all_images else None,
            )
            for one in step.image_candidates
        ]
        texts = [TextCandidateBody.model_validate(one) for one in step.text_candidates]
        return InfillStepBody(
            origin=step.origin,
            depth=step.depth,
            position=step.position,
            text=step.text,
            caption=step.caption,
            image=self._url(step.visual),
            pool_index=step.pool_index,
            candidates=CandidatesBody(texts=texts, images=images) if texts or images else None,
        )

    def result(self, result: Infilled, earlier_warnings: Sequence[Notice] = ()) -> InfillReply:
        foveation = result.foveation
        return InfillReply.model_validate(
            {
                "id": new_id("infill"),
                "summary": foveation.summary if foveation else None,
                "focus": foveation.focus if foveation else None,
                "summary_candidates": foveation.candidates if foveation else [],
                "steps": [self.step(step) for step in result.steps],
                "output": result.output,
                "warnings": [*earlier_warnings, *result.warnings],
                "usage": result.usage,
            }
        )


def picture_url(visual: Visual) -> str:
    is_small = visual.image.width * visual.image.height <= _LOSSLESS_PIXELS
    return data_url(visual.image, "png" if is_small else "jpeg")


def _url_if_any(visual: Visual | None) -> str | None:
    return picture_url(visual) if visual else None
