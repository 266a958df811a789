"""What the two passes yield."""

from dataclasses import dataclass

from PIL.Image import Image

from ...models.engine import FinishReason, Token, Usage
from ..boxes import Box
from ..events import Notice


@dataclass(frozen=True)
class Step:
    """One zoom: `box` is what the locator found, and `region` what the sampler cut."""

    locator: str
    image_index: int
    box: Box
    region: Box
    crop: Image
    raw: str | None = None  # what the model wrote in pass 1: its box, or its draft answer
    thought: str | None = None


@dataclass
class Timings:
    """In milliseconds."""

    locate: float = 0
    sample: float = 0
    answer: float = 0
    total: float = 0


@dataclass(frozen=True)
class Location:
    """The result of pass 1 alone. It has no step if the model gave no usable box."""

    step: Step | None
    warnings: tuple[Notice, ...]
    usage: Usage
    timings: Timings


@dataclass(frozen=True)
class Answer:
    text: str
    confidence: float | None
    tokens: tuple[Token, ...]
    finish_reason: FinishReason
    steps: tuple[Step, ...]
    warnings: tuple[Notice, ...]
    usage: Usage  # summed over the passes
    timings: Timings
