import asyncio
from dataclasses import replace

import pytest
from PIL import Image

from support.pictures import noise
from support.reading import ScriptedOcr, lying, typed
from viscot.models.errors import EngineError
from viscot.pipelines.pages import readers
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.readers import Reader
from viscot.pipelines.pages.turns import turn_of

TEXT, SIZE = "Acme Tools\nTotal  9.00", (300, 200)


class GatedOcr(ScriptedOcr):
    def __init__(self):
        super().__init__(TEXT)
        self.entered, self.gate, self.left = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def read(self, image):
        self.entered.set()
        try:
            await self.gate.wait()
        finally:
            self.left.set()
        return await super().read(image)


def reader_with(ocr):
    async def load():
        return ocr

    return Reader(load)


def blank(colour="white", size=SIZE):
    return Page(Image.new("RGB", size, colour), 1)


async def test_the_same_pixels_are_read_once_and_any_others_anew():
    reader = reader_with(ocr := ScriptedOcr(TEXT))
    marked = blank(size=(2000, 1000))
    marked.image.putpixel((1999, 999), (0, 0, 0))
    for page in (blank(), blank(), blank(size=SIZE[::-1]), blank(size=(2000, 1000)), marked):
        await reader.read(page)
    assert ocr.reads == 4


@pytest.mark.parametrize(("room", "reads"), [(100, 2), (20, 3), (5, 3)])
async def test_only_so_many_words_are_kept(room, reads, monkeypatch):
    monkeypatch.setattr(readers, "KEPT_WORDS", room)
    reader = reader_with(ocr := ScriptedOcr(TEXT))
    for colour in ("white", "grey", "white"):
        await reader.read(blank(colour))
    assert ocr.reads == reads


async def test_callers_share_a_reading_that_outlives_the_one_who_began_it():
    reader = reader_with(ocr := GatedOcr())
    first, second = (asyncio.create_task(reader.read(blank())) for _ in range(2))
    while sum(shared.callers for shared in reader._underway.values()) < 2:
        await asyncio.sleep(0.001)
    first.cancel()
    await asyncio.wait([first])
    ocr.gate.set()
    assert (list((await second).lines), ocr.reads) == (typed(TEXT), 1)


async def test_a_reading_that_nobody_waits_for_is_dropped_and_can_be_begun_again():
    reader = reader_with(ocr := GatedOcr())
    only = asyncio.create_task(reader.read(blank()))
    await ocr.entered.wait()
    only.cancel()
    await ocr.left.wait()
    ocr.gate.set()
    assert (list((await reader.read(blank())).lines), ocr.reads) == (typed(TEXT), 1)


async def test_a_failure_is_not_remembered(monkeypatch):
    async def fail(image):
        raise EngineError("OCR failed")

    reader = reader_with(ocr := ScriptedOcr(TEXT))
    with monkeypatch.context() as patch, pytest.raises(EngineError):
        patch.setattr(ocr, "read", fail)
        await reader.read(blank())
    assert list((await reader.read(blank())).lines) == typed(TEXT)


@pytest.mark.parametrize("quarters", range(4))
async def test_a_turned_page_reads_as_the_upright_one(quarters):
    reading = await reader_with(ScriptedOcr(TEXT, quarters)).read(blank())
    assert (reading.turn.quarters, list(reading.lines)) == (quarters, typed(TEXT))


@pytest.mark.parametrize(
    ("image", "text", "quarters"),
    [
        (blank().image, "HOTEL", 0),
        (blank().image, "Moby Dick  Melville  Penguin", 0),
        (noise(*SIZE), "Moby Dick\nMelville", 0),
        (blank().image, "吾輩は猫である\n名前はまだ無い", 0),
        (noise(*SIZE), "Bolts  9.00\n" * 8, 1),
    ],
    ids=["sign", "spine", "spine in a photo", "written downwards", "receipt in a photo"],
)
def test_sideways_text_turns_only_a_page(image, text, quarters):
    assert turn_of(image, lying(typed(text), SIZE, 1)).quarters == quarters


def test_sideways_labels_do_not_turn_a_chart():
    labels = [replace(line, quarters=3) for line in typed("January\nFebruary\nMarch")]
    assert turn_of(blank().image, [*typed("Sales by month"), *labels]).quarters == 0
