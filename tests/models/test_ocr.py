import socket

import pytest
from PIL import Image

from support.reading import printed
from viscot.models.ocr import PaddleOcr
from viscot.models.ocr_geometry import strips
from viscot.pipelines.boxes import Box
from viscot.pipelines.pages.turns import Turn, box_of


@pytest.fixture(scope="module")
def ocr():
    return PaddleOcr()


async def test_words_are_boxed_in_the_originals_pixels_without_a_download(ocr, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    image, ink = printed((400, 200), "Platform 17", at=(150, 120))
    [line] = await ocr.read(image)
    assert [word.text for word in line.words] == ["Platform", "17"]
    assert Box.union(Box(*word.edges) for word in line.words).iou(Box(*ink)) > 0.7


@pytest.mark.parametrize("size", [(1, 1), (10_000, 20), (5, 1093)])
async def test_a_blank_image_of_any_shape_has_no_lines(ocr, size):
    assert await ocr.read(Image.new("RGB", size, "white")) == []


@pytest.mark.parametrize("quarters", range(4))
async def test_a_line_is_read_and_boxed_whichever_way_it_runs(ocr, quarters):
    upright, ink = printed((900, 600), "Total due 98.60", at=(150, 120))
    _, first = printed((900, 600), "Total", at=(150, 120))
    lying = Turn(upright.size, -quarters % 4)
    [line] = await ocr.read(lying.image(upright))
    assert (line.text, line.quarters) == ("Total due 98.60", quarters)
    assert box_of(line).iou(lying.onto(Box(*ink))) > 0.7
    assert Box(*line.words[0].edges).iou(lying.onto(Box(*first))) > 0.65


@pytest.mark.parametrize("top", [0, 2990, 3190, 29_970])
async def test_small_print_anywhere_in_a_long_screenshot_is_read_once(ocr, top):
    image, ink = printed((1080, 30_000), "Locker code 6048", at=(40, top), height=14)
    [line] = await ocr.read(image)
    assert line.text == "Locker code 6048"
    assert box_of(line).iou(Box(*ink)) > 0.6


async def test_a_line_that_crosses_from_one_strip_into_the_next_keeps_each_word_once(ocr):
    text = "the quick brown fox jumps over the lazy dog and runs into the wood behind the house"
    image, _ = printed((7000, 1000), text, at=(3000, 500))
    lines = await ocr.read(image)
    assert len(lines) == 2
    assert " ".join(line.text for line in lines) == text


@pytest.mark.parametrize("size", [(1080, 30_000), (30_000, 300), (5000, 4000)])
def test_no_strip_is_much_over_four_megapixels_and_a_blank_image_has_none(size):
    sizes = [
        pixels[..., 0].size for pixels, _ in strips(Image.effect_noise(size, 64).convert("RGB"))
    ]
    assert 0 < max(sizes) < 4_100_000
    assert list(strips(Image.new("RGB", size, "grey"))) == []


async def test_a_lone_digit_far_from_the_rest_is_read_the_way_that_the_page_lies(ocr):
    image, _ = printed((900, 900), "Number of parcels", at=(100, 50))
    image.paste(printed((100, 100), "96", at=(30, 30))[0], (100, 700))
    image.paste(printed((100, 100), "6", at=(30, 30))[0], (500, 400))
    lines = await ocr.read(image.rotate(180))
    assert {line.text for line in lines} == {"Number of parcels", "96", "6"}


@pytest.mark.parametrize(("sureness", "text"), [(0.5, "Platform 17"), (0.95, "Platform I7")])
async def test_only_a_doubted_line_is_read_again_without_its_margins(
    ocr, monkeypatch, sureness, text
):
    recognise = ocr._recognise

    def misreading(crop, quarters, trim=0):
        read = recognise(crop, quarters, trim)
        if trim or quarters:
            return read
        scores = [0.95] * 9 + [sureness, 0.95]
        return read._replace(letters=read.letters._replace(text="Platform I7", scores=scores))

    monkeypatch.setattr(ocr, "_recognise", misreading)
    [line] = await ocr.read(printed((400, 200), "Platform 17", at=(150, 120))[0])
    assert line.text == text


def headed_page():
    """Its edges are marked, so all of it is searched."""
    page = Image.new("RGB", (1200, 1300), "white")
    for top in range(0, 1300, 200):
        page.paste(
            printed((1200, 60), "Section of a large heading", at=(20, 10), height=36)[0], (0, top)
        )
        page.paste("black", (1190, top, 1200, top + 3))
    return page


async def test_large_print_is_found_without_searching_the_page_at_full_size(ocr, monkeypatch):
    searched, quads = [], ocr._finder._quads
    monkeypatch.setattr(
        ocr._finder, "_quads", lambda p: searched.append(p[..., 0].size) or quads(p)
    )
    assert [line.text for line in await ocr.read(headed_page())] == [
        "Section of a large heading"
    ] * 7
    assert sum(searched) < 1200 * 1300 / 2


@pytest.mark.parametrize("quarters", [0, 1])
async def test_fine_print_among_large_is_read_once_and_in_its_place(ocr, quarters):
    page, small = headed_page(), printed((160, 20), "Locker number 17", at=(4, 4), height=9)[0]
    page.paste(small := small.rotate(90 * quarters, expand=True), (900, 500))
    [line] = [line for line in await ocr.read(page) if "heading" not in line.text]
    assert line.text.replace(" ", "") == "Lockernumber17"
    assert Box(898, 498, 902 + small.width, 502 + small.height).holds(box_of(line))
