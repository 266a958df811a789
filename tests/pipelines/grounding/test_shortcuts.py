"""Answers that the page's words settle, with less reading and no look."""

from dataclasses import replace

import pytest

from support.proving import FORM, Typed, asked, looks, pictures, place, prompts, saying
from viscot.models.engine import Decoding


async def test_an_answer_that_the_pages_words_settle_takes_no_look_at_its_crop():
    got = await asked(engine := saying("wrong", "$40.00"), "What is the deposit?")
    assert (got.text, got.status, got.guess, looks(engine)) == ("$40.00", "verified", "$40.00", 0)
    assert got.evidence[0].box == place("$40.00")
    assert [(step.locator, step.chosen) for step in got.steps] == [("text", True)]


@pytest.mark.parametrize(
    "options",
    [
        {"locator": "text"},
        {"detail": "high"},
        {"ground": False},
        {"max_zooms": 2},
        {"decoding": Decoding(temperature=1)},
    ],
)
async def test_a_caller_who_asks_for_the_look_gets_it(options):
    await asked(engine := saying("$40.00"), "What is the deposit?", **options)
    assert looks(engine) == 1


@pytest.mark.parametrize(
    ("question", "text", "more"),
    [
        ("What is the deposit?", "Kestrel", ""),
        ("What is the total?", "$45.00", "Total  $45.00  $48.00"),
        ("What is the total?", "$45.00", "Total  $45.00  $93.15"),
        ("What is the status?", "Not approved", "Status:  approved"),
        ("What is the late fee?", "$1,501.20", ""),
    ],
)
async def test_a_look_is_taken_if_the_model_or_the_question_differs_from_the_page(
    question, text, more
):
    await asked(engine := saying(text), question, FORM + more)
    assert looks(engine) == 1


async def test_a_look_is_taken_where_another_value_has_the_very_label_that_is_asked_for():
    page = "Invoice no: 20931\nSubtotal  1,251.00\nVAT 20%  250.20\nTotal due  $1,501.20"
    await asked(engine := saying("1,251.00"), "What is the invoice total?", page)
    assert looks(engine) == 1


async def test_characters_that_ocr_doubts_are_not_verified_unseen():
    class Unsure(Typed):
        async def read(self, page):
            reading = await super().read(page)
            lines = [
                replace(line, words=tuple(replace(word, sureness=0.4) for word in line.words))
                for line in reading.lines
            ]
            return replace(reading, lines=tuple(lines))

    got = await asked(saying("$48.00", "$40.00"), "What is the deposit?", reader=Unsure(FORM))
    assert got.status == "unverified"


async def test_a_labelled_value_is_confirmed_from_a_few_rows_without_the_picture():
    page = FORM + "".join(f"Rule {letter} applies\n" for letter in "ABCDEFGH")
    got = await asked(engine := saying("$40.00"), "What is the deposit?", page)
    assert (got.text, got.status, pictures(engine)) == ("$40.00", "verified", 0)
    assert all("Deposit $40.00" in each and "Rule F" not in each for each in prompts(engine))


async def test_a_page_need_not_print_a_word_that_only_names_the_kind_of_value():
    got = await asked(engine := saying("$45.00"), "What is the total amount?", "Total  $45.00")
    assert (got.status, pictures(engine)) == ("verified", 0)


async def test_a_model_that_confirms_another_value_in_those_rows_is_given_the_whole_page():
    page = FORM + "".join(f"Rule {letter} applies\n" for letter in "ABCDEFGH")
    await asked(engine := saying("$1,501.20"), "What is the deposit?", page)
    assert "Rule F" in prompts(engine)[-1]
