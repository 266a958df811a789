"""Pages that lie askew, as in a photo from the hand."""

import asyncio
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from support.pictures import noise
from support.proving import asked, saying
from support.reading import printed, typed
from viscot.models.ocr import Line, PaddleOcr, Word
from viscot.pipelines.boxes import Box
from viscot.pipelines.grounding.page_text import row_texts
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.readers import Reader, Reading
from viscot.pipelines.pages.turns import Turn
from viscot.pipelines.pages.words import Layout
from viscot.pipelines.visual_cot.sheets import Sheet

ROWS = {
    "Annual fee for one adult": "1501.20",
    "Deposit for the boat house": "40.00",
    "Locker on the upper floor": "6048",
    "Oars that were handed out": "12",
}


@pytest.fixture(scope="module")
def reader():
    ocr = PaddleOcr()
    return Reader(lambda: asyncio.sleep(0, ocr))


def photo(degrees):
    """Each value stands so far from its label that a slant puts it beside another."""
    page = Image.new("RGB", (1100, 300), "white")
    for row, pair in enumerate(ROWS.items()):
        for left, text in zip((40, 900), pair, strict=True):
            page.paste(printed((500, 40), text, at=(4, 4))[0], (left, 60 + 40 * row))
    return page.rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white")


@pytest.mark.parametrize("degrees", [0, 2, -7, 20, 95, 184])
async def test_each_value_stays_in_the_row_of_its_label(reader, degrees):
    reading = await reader.read(Page(photo(degrees), 1))
    assert row_texts(Layout(reading.lines)) == [" ".join(pair) for pair in ROWS.items()]
    turned = 90 * reading.turn.quarters + math.degrees(reading.turn.slant)
    assert (turned + degrees + 180) % 360 == pytest.approx(180, abs=0.4 if degrees else 0)


async def test_evidence_is_in_the_callers_pixels_and_a_given_box_keeps_its_shape(reader):
    image = photo(-7)
    got = await asked(saying("6048"), "Which locker?", reader=reader, image=image)
    box = got.evidence[0].box
    alone = await reader.read(Page(image.crop(box.pixels()), 1))
    assert [line.text for line in alone.lines] == [got.text] == ["6048"]
    again = await asked(saying("40.00"), "What is this?", reader=reader, image=image, box=box)
    assert (again.text, again.steps[0].box) == ("6048", box.pixels())


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("slant", [-0.3, 0.05])
def test_boxes_go_where_the_pixels_go(quarters, slant):
    image, box = Image.new("RGB", (901, 600), "white"), Box(100, 400, 160, 460)
    image.paste("black", box)
    turn = Turn(image.size, quarters, slant)
    rows, columns = np.nonzero(np.asarray(turn.image(image))[..., 0] < 128)
    assert turn.onto(box).center == pytest.approx((columns.mean() + 0.5, rows.mean() + 0.5), abs=1)
    assert turn.onto(box).holds(Box(columns.min() + 1, rows.min() + 1, columns.max(), rows.max()))
    assert turn.back(turn.onto(box)).center == pytest.approx(box.center)


def test_a_slanting_line_is_cut_out_level_and_alone():
    page, ink = printed((900, 400), "Northgate Freight and Storage Ltd", at=(200, 180))
    image = page.rotate(-10, expand=True, fillcolor="white")
    around = Turn(page.size, 0, math.radians(-10)).onto(Box(*ink))
    strip = Turn(image.size, 0, math.radians(10)).strip(image, around)
    assert strip.size == pytest.approx((Box(*ink).width, Box(*ink).height), abs=1)


def test_a_box_in_a_levelled_pages_blank_corner_comes_to_the_nearest_pixels():
    box = Sheet(0, 1, Turn((1240, 1754), 0, 0.2), None).back(Box(0, 0, 120, 120))
    assert box.area > 0
    assert Box(0, 0, 1240, 1754).holds(box)


def slanting(text, slant):
    return [replace(line, slant=slant) for line in typed(text)]


TICKS, RECEIPT = "North coast\n" * 8, "Coffee and a croissant  4.50\n" * 20
CLAIM = [replace(line, source="text_layer") for line in typed("Employee name  Ada Byron\n" * 8)]


@pytest.mark.parametrize(
    ("lines", "size", "slant"),
    [
        (slanting(RECEIPT, 0.1), (600, 800), 0.1),
        (slanting(RECEIPT, 0.005), (600, 800), 0),
        (slanting(RECEIPT, 0.1), (600, 20_000), 0),
        (typed("Sales by region") + slanting(TICKS, -0.4), (600, 800), 0),
        (CLAIM + slanting(RECEIPT, 0.04), (600, 800), 0),
        (typed(f"Order summary of today\nNet{' ' * 90}1\nTax{' ' * 90}2"), (1000, 800), 0),
    ],
    ids=["receipt", "slight", "too long to rotate", "chart", "pasted into a PDF", "wide form"],
)
def test_a_page_is_levelled_only_if_all_its_print_slants(lines, size, slant):
    assert Reading.of(Image.new("RGB", size), lines).turn.slant == slant


def test_a_slanting_sign_does_not_turn_its_photo():
    lines = list(map(Turn((600, 400), 0, 0.2).askew, typed("The Old Harbour Inn\nRooms to let")))
    assert Reading.of(Image.new("RGB", (600, 400)), lines).turn.slant == pytest.approx(0.2, 0.05)
    assert Reading.of(noise(600, 400), lines).turn == Turn((600, 400))


def test_lines_of_curled_paper_keep_their_order_though_their_boxes_overlap():
    edges = {"Quay": (40, 0, 400, 60), "Road": (0, 25, 440, 90)}
    lines = [Line(text, (Word(text, at),)) for text, at in edges.items()]
    assert row_texts(Layout(lines)) == ["Quay", "Road"]
