"""Boxes that are only drawn, beside words that are given."""

from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from support.reading import LETTER, LINE, lying, typed
from viscot.pipelines.pages.readers import Reading

SIZE = 500, 300


def read(page, quarters=0):
    """In the page, `#` stands for an empty box, `@` for a crossed one and `%` for a ticked one."""
    draw = ImageDraw.Draw(image := Image.new("RGB", SIZE, "white"))
    for row, text in enumerate(page.split("\n")):
        for column in (at for at, sign in enumerate(text) if sign in "#@%"):
            x, y = column * LETTER - 3, row * LINE + 2
            draw.rectangle((x, y, x + 15, y + 15), outline="black")
            if text[column] == "@":
                draw.line([(x, y), (x + 15, y + 15), (x, y + 15), (x + 15, y)], "black", 2)
            if text[column] == "%":
                draw.line([(x + 3, y + 7), (x + 7, y + 12), (x + 21, y - 6)], "black", 2)
    image = image.rotate(-90 * quarters, expand=True)
    lines = lying(typed(page.translate(str.maketrans("#@%", "   "))), image.size, quarters)
    return [line.text for line in Reading.of(image, lines).lines]


@pytest.mark.parametrize("quarters", [0, 1])
@pytest.mark.parametrize("mark", "@%")
def test_a_box_joins_the_words_after_it(mark, quarters):
    page = f"Leave\n\nKind   # Paid     {mark} Unpaid"
    assert read(page, quarters) == ["Leave", "Kind", "☐ Paid", "☒ Unpaid"]


def test_a_thick_or_rounded_border_is_no_tick():
    draw = ImageDraw.Draw(image := Image.new("RGB", SIZE, "white"))
    for x in (20, 150):
        draw.rounded_rectangle((x, 24, x + 10, 34), 2, outline="black", width=2)
    lines = Reading.of(image, typed("\n    Paid         Unpaid")).lines
    assert [each.text for each in lines] == ["☐ Paid", "☐ Unpaid"]


def test_a_box_may_follow_its_words():
    assert read("\nYes @      No #") == ["Yes ☒", "No ☐"]


def test_a_rows_boxes_all_go_one_way_though_one_is_nearer_the_word_before():
    assert read("\nCover:    # Basic @  Full") == ["Cover:", "☐ Basic", "☒ Full"]


def test_squares_for_one_character_each_are_no_boxes():
    assert read("\nCode  # # # #  Date\n\n      # Paid") == ["Code", "Date", "Paid"]


def test_a_box_may_follow_a_leader():
    draw = ImageDraw.Draw(image := Image.new("RGB", SIZE, "white"))
    lines = [replace(each, text=each.text.replace(" ", "")) for each in typed("\nAb ...\n\nCd ...")]
    for y in (22, 62):
        draw.rectangle((70, y, 85, y + 15), outline="black")
    assert [each.text for each in Reading.of(image, lines).lines] == ["Ab... ☐", "Cd... ☐"]


@pytest.mark.parametrize("page", ["\n  # Paid\nLeave", "\n  @ Paid\n\n  @ Unpaid"])
def test_a_lone_square_and_filled_bullets_are_no_boxes(page):
    assert all(text.isalpha() for text in read(page))


def test_a_cross_that_was_read_as_a_letter_becomes_the_mark():
    draw = ImageDraw.Draw(image := Image.new("RGB", SIZE, "white"))
    for x in (17, 147):
        draw.rectangle((x, 22, x + 15, 37), outline="black")
    draw.line([(17, 22), (32, 37), (17, 37), (32, 22)], "black", 2)
    lines = typed("\n  X Paid         Unpaid")
    assert [each.text for each in Reading.of(image, lines).lines] == ["☒ Paid", "☐ Unpaid"]
    covered = [
        replace(line, text="OO", words=(replace(line.words[0], text="OO"),)) for line in lines
    ]
    assert not any("☒" in each.text for each in Reading.of(image, covered).lines)
