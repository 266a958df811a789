"""The bodies of /v1/answer, /v1/locate and /v1/sample."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, PlainSerializer, model_validator

from ...models.types import Detail
from ...pipelines.types import EvidenceSource, LocatorName, Shape, Status
from .common import (
    Body,
    ImageString,
    MaxTokens,
    Reply,
    ResponseFormat,
    Seed,
    Temperature,
    UsageBody,
    WarningBody,
    Words,
)

EXAMPLE_IMAGE = "https://example.com/receipt.jpg"


def _ordered(box: list[float]) -> list[float]:
    if not (box[0] < box[2] and box[1] < box[3]):
        raise ValueError("a box is [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
    return box


_ABOUT_BOXES = "[x0, y0, x1, y1] in pixels of the upright original."
BoxIn = Annotated[
    list[Annotated[float, Field(strict=True)]],
    Field(min_length=4, max_length=4, description=_ABOUT_BOXES),
    AfterValidator(_ordered),
]
BoxOut = Annotated[tuple[int, int, int, int], Field(description=_ABOUT_BOXES)]
PageNumber = Annotated[int, Field(ge=1, description="A page or frame, counted from 1.")]
Milliseconds = Annotated[float, PlainSerializer(lambda ms: round(ms, 1), return_type=float)]


class SamplerFields(Body):
    min_size: int | None = Field(default=None, ge=1, le=1_000_000)
    """The least side of the region. By default the served model's, or 224 while none is loaded."""
    expand: bool = True
    """Grow a smaller square to `min_size`."""
    center: bool = True
    """Move a square that sticks out back inside the image, instead of cutting it off."""
    shape: Shape | None = None
    """The paper's `square` lies on the box's centre, as large as its longer side. `fitted` follows
    the box. By default the model's own, or `square` with any field above."""


class LocatingFields(Body):
    page: PageNumber | None = None
    """Without it, a PDF or TIFF is searched whole. A `box` is then on the first page."""
    locator: LocatorName = "auto"
    """How the place is found. `auto` chooses, and may skip a needless look."""
    sampler: SamplerFields = SamplerFields()
    preset: Literal["paper"] | None = None
    """Pins the published method: a written box, a least side of 224, the authors' prompts. A
    `locator`, `box` or `sampler` beside it still applies."""
    reasoning: bool = False
    """Ask for reasoning steps while locating. They come back as `thought`. It needs `generate`,
    `attention` or `learned`."""
    include: list[Literal["crop", "overlay"]] = Field(default=[], fail_fast=True)
    """Pictures to return, as data URLs: each step's crop as PNG, and the page as JPEG, with its
    evidence in red and the regions in blue."""


class ZoomFields(LocatingFields):
    box: BoxIn | None = None
    """Replaces the locator. It is clipped to the image, and only words inside it are read."""
    max_zooms: int | None = Field(default=None, ge=0, le=16)
    """The most for each image; 0 answers in one pass. Unset: up to four, as they are needed. From
    2, further places are tried while the answer is unsure, and the surest answer is kept."""
    detail: Detail = "low"
    """`high` lets the model tile the whole image in its own way, when it answers."""
    ground: bool | None = None
    """Look for the answer in the page's text. Unset: true, but for the preset and the ablations. If
    false, the answer is the model's guess, and `unverified`."""


class AnswerFields(ZoomFields):
    """All of a question's options."""

    model: str | None = None
    """A name in /v1/models, such as one that a job has made. By default the served one."""
    response_format: ResponseFormat | None = None
    """A JSON Schema is filled by extraction. The reply then has `fields`, and no `steps`."""
    max_tokens: MaxTokens = 128
    temperature: Temperature = 0
    """For the answer alone: locating is greedy."""
    seed: Seed | None = None
    """It also fixes the `random` locator's box."""


class AnswerRequest(AnswerFields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"image": EXAMPLE_IMAGE, "question": "What is the total?"}]}
    )

    image: ImageString
    question: Words
    stream: bool = False
    """Send `progress`, `step`, `token` and `warning` events, then one `result` or `error`. Tokens
    are held back while the answer may yet be replaced; with `ground: false` and `max_zooms: 1`,
    each comes as it is written."""


class LocateRequest(LocatingFields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"image": EXAMPLE_IMAGE, "expression": "the shop's logo"}]}
    )

    image: ImageString
    question: Words | None = None
    expression: Words | None = None
    """A referring expression, in place of a question."""
    model: str | None = None
    seed: Seed | None = None

    @model_validator(mode="after")
    def _one_query(self) -> Self:
        if (self.question is None) == (self.expression is None):
            raise ValueError("give either a question or an expression")
        return self


class SampleRequest(SamplerFields):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"image": EXAMPLE_IMAGE, "box": [610, 1202, 702, 1240]}]}
    )

    image: ImageString
    page: PageNumber | None = None
    """By default the first."""
    box: BoxIn
    """One that sticks out of the image counts at its full size, as in the authors' code."""


class SizeBody(Reply):
    width: int
    height: int


class TimingsBody(Reply):
    read: Milliseconds
    """The page's words, from its text layer or by OCR, and any search for the page."""
    locate: Milliseconds
    sample: Milliseconds
    answer: Milliseconds
    ground: Milliseconds
    total: Milliseconds


class StepBody(Reply):
    locator: str
    image_index: int
    """Which of a conversation's images, from 0."""
    page: int
    chosen: bool
    """The answer came from this zoom. False in a `step` event, which is sent before the answer."""
    box: BoxOut
    """The place that was found."""
    region: BoxOut
    """What was cut out around it."""
    raw: str | None
    """What the model wrote to find the place: its box, or its answer up to then. For the locator
    `text`, the page's words."""
    thought: str | None
    crop: str | None


class EvidenceBody(Reply):
    image_index: int
    page: int
    box: BoxOut
    text: str | None
    """The page's own characters. Null for a thing, or for a region that was only looked at."""
    source: EvidenceSource
    """`zoom` is only the region that was looked at."""


class FieldBody(Reply):
    status: Status
    confidence: float
    """The chance that the value is right or, if it is `not_found`, that it is absent."""
    evidence: list[EvidenceBody]
    """Best first, in the page's own spelling."""


class TokenBody(Reply):
    text: str


class EvidenceReply(Reply):
    id: str
    model: str
    image: SizeBody
    """Of the page that the result stands on, as are the boxes and pictures."""
    pages: int
    """How many the file has."""
    steps: list[StepBody]
    overlay: str | None
    warnings: list[WarningBody]
    """Of the zoom: `zoom_skipped`, `unreadable_box`, `no_locator`, `no_text`, `no_match` and
    `crop_alone`. Of the search: `pages_not_searched`, `pages_unreadable`, `no_matching_page`,
    `no_such_page`, `no_reranker` and `no_label_encoder`. Others include `no_quoter`,
    `first_page_only`, `missing_font` and `answer_cut_short`."""
    usage: UsageBody
    timings_ms: TimingsBody


class AnswerReply(EvidenceReply):
    answer: str = Field(examples=["9.00"])
    """Empty if `status` is `not_found`. It has no closing full stop. SmolVLM's ends with its first
    line, since that model goes on to recite the page."""
    status: Status
    page: int
    """That the answer stands on or, if it is `not_found`, that came closest."""
    guess: str = Field(examples=["9.0"])
    """The model's own words, before grounding."""
    confidence: float | None
    """The chance that the answer is right. Without grounding, its tokens' mean probability, or null
    if the engine gives none."""
    evidence: list[EvidenceBody]
    """Best first, with an entry for each line of the answer."""
    fields: dict[str, FieldBody] = {}
    """With a JSON Schema as `response_format`, each leaf's proof, by JSON Pointer."""


class LocateReply(EvidenceReply):
    status: Status
    box: BoxOut | None
    """Null if the thing is not there or, with a warning, if the model gave no usable box."""
    region: BoxOut | None
    page: int | None
    """That the box is on."""
    score: float | None
    """How well the box matches, from 0 to 1, where the locator says."""
    boxes: list[BoxOut]
    """Every match, best first."""


class SampleReply(Reply):
    region: BoxOut
    crop: str
    """A PNG data URL at the original resolution."""
    image: SizeBody
    pages: int
    """How many the file has."""
    warnings: list[WarningBody]
