"""Files labelled with their data, and a stand-in for the pipeline that extracts it."""

import asyncio
import math

from support.labelled import write_rows
from support.pictures import noise
from viscot.models.engine import Usage
from viscot.pipelines.boxes import Box
from viscot.pipelines.documents.extraction import pipeline
from viscot.pipelines.documents.extraction.results import Extraction, Field
from viscot.pipelines.grounding import Evidence
from viscot.pipelines.visual_cot import Timings

WIDTH = 100  # of the first file. Each further one is a pixel wider, which tells them apart.


def labelled_with(path, *truths):
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in range(len(truths)):
        noise(WIDTH + number, 50, seed=number).save(path.parent / f"{number}.png")
    return write_rows(path, [{"image": f"{n}.png", "data": each} for n, each in enumerate(truths)])


class Extractor:
    """Gives the files their `replies`, with every value verified. An error is raised."""

    def __init__(self, monkeypatch, *replies):
        self.replies, self.allowed, self.done = replies, math.inf, []
        monkeypatch.setattr(pipeline, "extract", self)

    async def __call__(self, model, document, root, desk):
        number = (await document.page(document.numbers[0])).image.width - WIDTH
        while len(self.done) >= self.allowed:
            await asyncio.sleep(0.01)
        self.done.append(number)
        if isinstance(data := self.replies[number], Exception):
            raise data
        yield Extraction(data, dict(_fields(data, "")), (), Usage(), Timings())


def _fields(value, pointer):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(each, f"{pointer}/{key}")
    elif value is None:
        yield pointer, Field(None, "not_found", 0.8)
    else:
        yield (
            pointer,
            Field(value, "verified", 0.9, (Evidence(Box(1, 1, 9, 9), str(value), "ocr"),)),
        )
