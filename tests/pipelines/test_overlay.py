import pytest
from PIL import Image, ImageColor

from support.pictures import noise
from viscot.pipelines.boxes import Box
from viscot.pipelines.overlay import BOX_COLOUR, REGION_COLOUR, overlay


def count(image, colour):
    return sum(n for n, each in image.getcolors(1 << 24) if each == ImageColor.getrgb(colour))


def test_no_line_covers_the_words_even_of_a_neighbour_or_a_region():
    page, lines = noise(1000, 600), [Box(100, 100, 400, 120), Box(100, 121, 300, 141)]
    drawn = overlay(page, lines, [Box(200, 50, 500, 110)])
    assert all(drawn.crop(line) == page.crop(line) for line in lines)
    assert drawn.getpixel((250, 97)) == ImageColor.getrgb(BOX_COLOUR)


def test_a_region_is_drawn_more_thinly_than_a_box():
    boxes, regions = [Box(100, 100, 400, 400)], [Box(500, 100, 800, 400)]
    drawn = overlay(Image.new("RGB", (1000, 600)), boxes, regions)
    assert 0 < 2 * count(drawn, REGION_COLOUR) <= count(drawn, BOX_COLOUR)


@pytest.mark.parametrize(
    ("boxes", "on_a_frame"),
    [([Box(0, 0, 100, 100)], (0, 50)), ([Box(10, 10, 90, 90), Box(40, 40, 60, 60)], (37, 50))],
)
def test_a_box_of_the_whole_image_or_within_another_still_shows(boxes, on_a_frame):
    drawn = overlay(Image.new("RGB", (100, 100)), boxes)
    assert drawn.getpixel(on_a_frame) == ImageColor.getrgb(BOX_COLOUR)


def test_an_image_of_one_pixel_is_no_failure():
    assert overlay(Image.new("RGB", (1, 1)), [Box(0, 0, 1, 1)], [Box(0, 0, 1, 1)]).size == (1, 1)
