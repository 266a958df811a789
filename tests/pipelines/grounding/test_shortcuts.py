"""Answers that the page's words settle, with less reading and no look."""

from dataclasses import replace

import pytest

from support.proving import FORM, SMOLVLM, Typed, asked, place, saying
from support.reading import LINE
from support.scripted import ScriptedEngine
from viscot.models.engine import Decoding
from viscot.models.errors import InputError
from viscot.pipelines.grounding.page_text import IS_THERE, MOST_CHARACTERS

LEFT = """\
The committee met in the old library on a wet evening in the spring,
and heard that the boiler in the north wing had failed once again.
It agreed that the broken boiler would be replaced by the firm of
Harlow Heating, whose quote was the lowest of the three received.
The work is expected to take about 14 days from start to finish."""
RIGHT = """\
Several members asked that the garden be kept open on Sundays during the
summer months, when families from the estate like to bring their lunch.
The chair promised to put that request to the trustees at their next
meeting, although she could give no assurance about what they would say.
A vote of thanks was given to all who had helped with the book fair."""
MINUTES = "".join(map("{:72}{}\n".format, LEFT.splitlines(), RIGHT.splitlines()))
FILLER = "".join(f"Item {n} of the other business was put off to a later day.\n" for n in range(60))
BOILER = "Which firm will replace the broken boiler?"


def looks(engine):
    return sum("Text on the page" not in call.text for call in engine.calls)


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


def prompts(engine):
    return [call.text for call in engine.calls if "Text on the page" in call.text]


def pictures(engine):
    return sum(len(call.pictures) for call in engine.calls)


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


async def test_an_answer_in_a_sentence_is_quoted_from_its_passage():
    got = await asked(engine := saying("wrong", "harlow heating"), BOILER, MINUTES + FILLER)
    assert (got.text, got.status != "not_found", pictures(engine)) == ("Harlow Heating", True, 0)
    assert got.evidence[0].box == place("Harlow Heating", MINUTES)
    assert "by the firm of\nHarlow Heating" in prompts(engine)[0]  # its own column, line by line
    assert len(prompts(engine)[0]) < MOST_CHARACTERS * 0.6


async def test_a_word_that_a_page_of_prose_lacks_is_no_reason_to_refuse():
    question = "How long should the renovation work last?"
    assert (await asked(saying("wrong", "14 days"), question, MINUTES)).text == "14 days"


async def test_of_two_places_the_evidence_is_that_among_the_questions_words():
    page = f"Flowers for the hall were again kindly given by Harlow Heating.\n{FILLER}{MINUTES}"
    got = await asked(saying("Harlow Heating"), BOILER, page)
    assert got.evidence[0].box.y0 == 64 * LINE


@pytest.mark.parametrize(
    ("question", "text", "is_there"),
    [
        ("How long is the work expected to take?", "15 days", "Yes"),
        ("How long is the work expected to take?", "1.4 days", "Yes"),
        (BOILER, "Acme Plumbing", "Yes"),
        (BOILER, "The", "Yes"),
        (BOILER, "Harlow Heating", "No"),
        ("Which architect designed the concert hall's roof?", "Harlow Heating", "No"),
    ],
)
async def test_a_reading_that_the_passage_does_not_bear_out_gets_a_look(question, text, is_there):
    got = await asked(engine := saying("wrong", text, is_there), question, MINUTES)
    assert (looks(engine), got.status == "verified") == (1, False)
    assert any(call.pictures and "Text on the page" in call.text for call in engine.calls)


@pytest.mark.parametrize(
    ("question", "text", "status"),
    [
        ("What is the work expected to take from start to finish?", "14 days", "verified"),
        ("What is the work expected to take from start to finish?", "quote", "unverified"),
        ("What is the roof work expected to take to finish?", "14 days", "unverified"),
    ],
)
async def test_prose_verifies_only_what_stands_among_all_the_questions_words(
    question, text, status
):
    engine = saying("wrong", text, logprob=lambda call: -0.001)
    assert (await asked(engine, question, MINUTES)).status == status


async def test_a_model_that_needs_a_picture_reads_the_page_with_one():
    def script(call):
        if not call.pictures:
            raise InputError("It needs an image.")
        return "Yes" if IS_THERE in call.text else "14 days"

    engine = ScriptedEngine(script, family=SMOLVLM, logprob=lambda call: -0.03)
    got = await asked(engine, "How long is the work expected to take?", MINUTES)
    assert (got.text, got.guess) == ("14 days", "14 days")
    assert any(call.pictures and "Text on the page" in call.text for call in engine.calls)
