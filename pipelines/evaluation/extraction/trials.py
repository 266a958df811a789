"""A trial extracts one file. It never sees the truth, which is marked afterwards."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ....models.engine import Usage
from ....models.errors import ViscotError
from ...documents.desk import Desk
from ...documents.extraction import pipeline
from ...documents.extraction.nodes import Node
from ...documents.extraction.results import Extraction, Field
from ...events import Notice, result_of
from ...pages.decoder import read_page
from ...pages.documents import Document
from ...pages.readers import PageReader
from ...visual_cot import VisionModel
from ..attempts import Attempt


@dataclass(frozen=True, kw_only=True)
class FileTrial:
    data: Any = None
    fields: dict[str, Field] = field(default_factory=dict)
    seconds: float | None = None
    usage: Usage | None = None
    warnings: tuple[Notice, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class ExtractionBench:
    model: VisionModel
    root: Node
    desk: Desk
    new_reader: Callable[[], PageReader]  # so that every file pays for its own reading
    max_pixels: int
    text_layer: bool = True
    timed: bool = True

    async def trial(self, image: Path, page: int | None, attempt: Attempt) -> FileTrial:
        trial = await attempt(partial(self._extracted, image, page))
        return FileTrial(error=str(trial)) if isinstance(trial, ViscotError) else trial

    async def _extracted(self, image: Path, page: int | None) -> FileTrial:
        desk, start = replace(self.desk, reader=self.new_reader()), time.perf_counter()
        draw = partial(read_page, image, max_pixels=self.max_pixels)
        document = await asyncio.to_thread(Document.of, image, page, draw)
        if not self.text_layer:
            document = await asyncio.to_thread(document.as_scanned)
        given = await result_of(pipeline.extract(self.model, document, self.root, desk), Extraction)
        return FileTrial(
            data=given.data,
            fields=dict(given.fields),
            seconds=round(time.perf_counter() - start, 4) if self.timed else None,
            usage=given.usage,
            warnings=given.warnings,
        )
