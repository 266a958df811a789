import numpy as np
import pytest
from PIL import Image, ImageDraw

from viscot.pipelines.boxes import Box
from viscot.pipelines.visual_cot.focus import contexts, foci, is_same_place
from viscot.pipelines.visual_cot.marks import marks_in

PAGE = (1600, 2400)  # so a cell is 200 × 300
EVERYWHERE = np.ones((1, 1))


def places(cells, size=PAGE, padded=False, marks=EVERYWHERE):
    weights = np.zeros((8, 8), np.float32)
    for cell, weight in cells.items():
        weights[cell] = weight
    return list(foci(weights, marks, size, contexts(size, 512), padded=padded))


def test_a_box_lies_between_cells_and_is_as_wide_as_the_attention():
    assert places({(2, 3): 1})[0].box.pixels() == (600, 600, 800, 900)
    assert places({(2, 3): 1, (2, 4): 1})[0].box.pixels() == (600, 600, 1000, 900)
    assert places({(2, 3): 3, (2, 4): 1})[0].box.center == pytest.approx((750, 750))


def test_the_context_is_wider_than_tall_and_holds_its_box():
    best = places({(6, 7): 1})[0]
    assert (best.context.width, best.context.height) == (1440, 960)
    assert best.context.holds(best.box)
    assert Box(0, 0, *PAGE).holds(best.context)


def test_peaks_that_are_far_apart_are_places_of_their_own_in_order():
    first, second, *rest = found = places({(0, 1): 2, (7, 6): 3})
    assert [each.box.center for each in (first, second)] == [
        pytest.approx((1300, 2250)),
        pytest.approx((300, 150)),
    ]
    assert [first.share, second.share] == pytest.approx([0.6, 0.4])
    assert all(each.share < 1e-6 for each in rest)
    assert not any(is_same_place(a.context, b.context) for a in found for b in found if a is not b)


@pytest.mark.parametrize(("paper", "ink"), [("white", "black"), ("black", "white"), (235, 200)])
def test_attention_on_blank_paper_or_a_ruled_line_gives_way_to_that_on_print(paper, ink):
    page = Image.new("L", PAGE, paper)
    draw = ImageDraw.Draw(page)
    draw.line((0, 150, 1600, 150), ink, 4)
    draw.text((1230, 2200), "Total 9.00", ink, font_size=28)

    best = places({(0, 1): 9, (7, 6): 1}, marks=marks_in(page))[0]

    assert best.box.holds(Box(1280, 2210, 1320, 2225))
    assert best.box.height < 300  # finer than a cell


def test_a_windows_blank_margins_are_cut_off():
    marks = np.full((32, 32), 1e-3)  # so a patch is 50 × 75
    marks[:, 10:20] = 1

    context = places({(3, 3): 1}, marks=marks)[0].context

    assert (context.x0, context.x1, context.height) == (472, 1028, 960)


def test_faint_print_that_the_model_looks_at_is_no_margin():
    marks = np.full((32, 32), 1e-3)
    marks[:, 10:12], marks[12:16, 20:24] = 1, 0.3

    best = places({(3, 5): 1}, marks=marks)[0]

    assert best.box.pixels() == (1000, 900, 1200, 1200)


@pytest.mark.parametrize("offset", [0, 5])
def test_a_plain_shape_is_marked_wherever_its_edges_fall(offset):
    view = Image.new("RGB", (512, 512), "white")
    view.paste("red", [edge + offset for edge in (64, 64, 128, 128)])
    assert marks_in(view)[4, 4] == 1


def test_on_a_blank_page_attention_alone_decides():
    cells = {(0, 1): 2, (7, 6): 3}
    best = places(cells, marks=marks_in(Image.new("RGB", PAGE, "white")))[0]
    assert (best.box.pixels(), best.context) == ((1200, 2100, 1400, 2400), places(cells)[0].context)


def test_attention_on_the_padding_is_ignored():
    best = places({(0, 0): 9, (3, 5): 1}, size=(1600, 800), padded=True)[0]
    assert best.box.pixels() == (1000, 200, 1200, 400)


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (26, 28), (1093, 5), (10000, 20), (3, 9000)])
def test_any_shape_of_image_gets_a_box_inside_it(size, padded):
    for place in places({(4, 4): 1}, size, padded):
        assert place.box.area
        assert Box(0, 0, *size).holds(place.box)
