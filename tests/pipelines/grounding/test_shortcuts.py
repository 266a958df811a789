"""Answers that the page's words settle, with less reading and no look."""

from dataclasses import replace

import pytest

from support.proving import FORM, SMOLVLM, Typed, asked, looks, pictures, place, prompts, saying
from support.scripted import ScriptedEngine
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


async def test_a_glance_is_one_call():
    await asked(engine := saying("$40.00"), "What is the deposit?")
    assert len(engine.calls) == 1


async def test_a_model_that_slips_on_a_few_rows_gets_a_few_more_before_the_page():
    def script(call):
        return "$40.00" if "Locker" in call.text else "41022"

    engine = ScriptedEngine(script, family=SMOLVLM, logprob=lambda call: -0.03)
    got = await asked(engine, "What is the deposit?")
    assert (got.text, got.status, len(engine.calls), pictures(engine)) == (
        "$40.00",
        "verified",
        2,
        0,
    )


LETTERHEAD = "Acme Ltd\n12 Quay Road,\nLeeds 41022\n\nTel: 555 0100\nDate: 03/04/2026\n"


@pytest.mark.parametrize(
    ("row", "is_address"),
    [("2249 Blue widget  12.50", False), ("Derby 30517  Balance due  $120.00", True)],
)
async def test_an_articles_code_before_its_price_is_no_second_address(row, is_address):
    engine = saying("12 Quay Road, Leeds 41022")
    await asked(engine, "What is the company's address?", f"{LETTERHEAD}\n\n{row}")
    assert (row[:5] in prompts(engine)[0]) == is_address


async def test_an_address_that_the_model_misreads_in_its_sure_place_stands_unverified():
    engine = saying("Quai Road, Leeds 41022")
    got = await asked(engine, "What is the company's address?", LETTERHEAD)
    assert (got.text, got.status) == ("12 Quay Road, Leeds 41022", "unverified")
    assert not pictures(engine)


async def test_a_date_that_the_model_misreads_gets_a_look_though_it_is_the_only_one():
    await asked(
        engine := saying("September 8, 2026"), "What is the date?", "Date: September 3, 2026"
    )
    assert looks(engine) == 1


async def test_a_glance_at_an_address_shows_any_other_under_its_name():
    page = f"{LETTERHEAD}\n\nBill to\nBirch & Co\n9 Mill Lane,\nDerby 30517"
    await asked(engine := saying("9 Mill Lane, Derby 30517"), "What is the address?", page)
    assert all(each in prompts(engine)[0] for each in ("Acme Ltd", "Bill to", "Derby 30517"))
    assert pictures(engine)


@pytest.mark.parametrize("label", ["Travel card", "Subtotal"])
async def test_a_lone_amount_is_not_verified_as_the_total_without_a_look(label):
    got = await asked(saying("None", "8.41"), "What is the total?", f"{label}  8.41\nPage 1 of 2")
    assert got.status != "verified"


async def test_a_printed_sentence_stays_whole_though_it_has_the_questions_words():
    got = await asked(saying("The Song is Over"), "Which song is it?", "Song:  The Song is Over")
    assert got.text == "The Song is Over"
