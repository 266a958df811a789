"""What a benchmark of extraction comes to."""

from dataclasses import dataclass
from typing import Any

from ..provenance import Weights
from .marks import Marks
from .summary import Scores


@dataclass(frozen=True)
class MarkedFile:
    image: str  # relative to the data folder, or to `image_root`
    page: int | None
    marks: Marks
    error: str | None


@dataclass(frozen=True)
class Failure:
    image: str
    page: int | None
    error: str


@dataclass(frozen=True, kw_only=True)
class ExtractionSetup:
    version: str  # of viscot-server
    model: Weights
    seed: int
    text_layer: bool
    is_schema_inferred: bool


@dataclass(frozen=True, kw_only=True)
class ExtractionResult(Scores):
    files: int
    errors: int
    failures: list[Failure]
    seconds_per_file: float | None  # of those that did not fail
    schema: dict[str, Any]
    setup: ExtractionSetup
