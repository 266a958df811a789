"""What grounding gives."""

from dataclasses import dataclass

from ..boxes import Box
from ..types import EvidenceSource


@dataclass(frozen=True)
class Evidence:
    box: Box
    text: str | None  # the page's own characters; None for a thing, or a region that was looked at
    source: EvidenceSource
    image_index: int = 0
    page: int = 1
