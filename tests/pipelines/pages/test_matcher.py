from typing import get_args

import pytest

from support.reading import LETTER, LINE, typed
from viscot.models.ocr import Line, Word
from viscot.pipelines.boxes import Box
from viscot.pipelines.pages.matcher import box_of_answer
from viscot.pipelines.pages.words import Layout
from viscot.pipelines.training.annotation.records import Reason

GAP = "\n" * 8


def found(page, *answers, question="What does it say?"):
    """The text inside the box, or why there is none."""
    box = box_of_answer(Layout(typed(page)), question, answers)
    if not isinstance(box, Box):
        assert box.why in get_args(Reason)  # annotation has a reason for each
        return box.why
    rows = page.split("\n")[box.y0 // LINE : box.y1 // LINE]
    return "/".join(row[int(box.x0) // LETTER : int(box.x1) // LETTER].strip() for row in rows)


@pytest.mark.parametrize(
    ("page", "answer", "text"),
    [
        ("Sold by Acme Tools Ltd today", "ACME TOOLS LTD.", "Acme Tools Ltd"),
        ("at AcmeTools now", "Acme Tools", "AcmeTools"),
        ("the Cafe Munchen is", "Café München", "Cafe Munchen"),
        ("by Harbour Llghts Festlva1", "harbour lights festival", "Harbour Llghts Festlva1"),
        ("a Warehuuse here", "warehouse", "Warehuuse"),
        ("due RM9.00 now", "9.00", "RM9.00"),
        ("due 1.234,50 now", "1,234.50", "1.234,50"),
        ("due 1,234.50 now", "1234.5", "1,234.50"),
        ("due 9.00 now", "9", "9.00"),
        ("due 19.50 now", "USD 19.50", "19.50"),
        ("on 24-03-2018 at", "24/03/2018", "24-03-2018"),
        ("on 24/03/201822:02 at", "24/03/2018", "24/03/201822:02"),
        ("call 555 0142 now", "5550142", "555 0142"),
        ("в городе Москва", "москва", "Москва"),
    ],
)
def test_an_answer_is_found_however_it_is_spelled(page, answer, text):
    assert found(page, answer) == text


@pytest.mark.parametrize(
    ("page", "answer"),
    [
        ("19.00 900 9.001", "9.00"),
        ("112.80", "112.60"),
        ("125", "0.125"),
        ("25/03/2018", "24/03/2018"),
        ("1  2", "12"),
        ("a mouse", "house"),
        ("concatenate", "cat"),
        ("5 apples", "5 May"),
        (f"Harbour{GAP}Lights", "Harbour Lights"),
    ],
)
def test_something_else_that_looks_like_the_answer_is_not_taken(page, answer):
    assert found(page, answer) == "not_found"


def test_an_answer_runs_over_lines_and_gaps():
    assert found("Acme\n12 High  Street\nLeeds LS1\nTel 5", "12 High Street, Leeds LS1") == (
        "12 High  Street/Leeds LS1"
    )


def test_an_answer_runs_down_its_own_column():
    page = "12 High Street    Order 7781 of May\nLeeds LS1 4AB     Paid by card"
    assert found(page, "12 High Street, Leeds LS1 4AB") == "12 High Street/Leeds LS1 4AB"


def test_characters_of_a_script_without_spaces_are_boxed_alone():
    text = "地址北京市 No.15"
    words = (Word(each, (n * 10, 0, n * 10 + 10, 10)) for n, each in enumerate(text) if each != " ")
    layout = Layout([Line(text, tuple(words))])
    assert box_of_answer(layout, "?", ["北京市"]) == (20, 0, 50, 10)
    assert box_of_answer(layout, "?", ["15"]) == (60, 0, 110, 10)


@pytest.mark.parametrize(("question", "row"), [("What is the deposit?", 0), ("Monthly rent?", 8)])
def test_the_questions_words_choose_among_places(question, row):
    layout = Layout(typed(f"Deposit    750{GAP}Rent       750{GAP}Rent paid so far   750"))
    assert box_of_answer(layout, question, ["750"]) == (110, row * LINE, 140, (row + 1) * LINE)


def test_a_heading_chooses_among_places_in_a_row():
    layout = Layout(typed("Width         Height\n40            40"))
    assert box_of_answer(layout, "What is its height?", ["40"]) == (140, 20, 160, 40)


def test_places_that_the_question_does_not_tell_apart_are_doubtful():
    page = f"What is the deposit    750{GAP}Rent       750"
    assert found(page, "750", question="What is the fee?") == "ambiguous"


def test_places_next_to_each_other_are_one_region():
    assert found("Net    750\nGross  750", "750") == "750/750"


def test_one_character_among_much_text_needs_a_label():
    page = f"one two three four five six seven eight nine ten{GAP}Floor 2"
    assert found(page, "2", question="How many people are there?") == "ambiguous"
    assert found(page, "2", question="Which floor?") == "2"


def test_another_of_the_answers_may_be_the_one_in_the_image():
    assert found("drink Coca Cola", "coke", "no", "coca cola") == "Coca Cola"


@pytest.mark.parametrize(
    ("page", "answer", "reason"),
    [
        ("Invoice No. 5", "No", "not_quoted"),
        ("a + b", "+", "not_quoted"),
        ("word", "word " * 300, "too_long"),
        ("", "9.00", "no_text"),
    ],
)
def test_each_kind_of_doubt_has_its_reason(page, answer, reason):
    assert found(page, answer) == reason
