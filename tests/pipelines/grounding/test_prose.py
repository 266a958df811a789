"""Answers that stand in a sentence."""

import asyncio
from functools import partial

import pytest

from support.proving import SMOLVLM, asked, looks, pictures, place, prompts, saying
from support.reading import LINE
from support.reranking import KnowingQuoter
from support.scripted import ScriptedEngine
from viscot.models.errors import EngineUnavailable, InputError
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


def quoting(answer, odds=10):
    return partial(asyncio.sleep, 0, KnowingQuoter(answer, odds))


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


async def test_a_sure_quote_stands_against_a_model_that_is_unsure_but_is_not_verified():
    engine = saying("wrong", "the trustees", logprob=lambda call: -1.5)
    got = await asked(engine, BOILER, MINUTES, quoter=quoting("Harlow Heating"))
    assert (got.text, got.status, got.guess) == ("Harlow Heating", "unverified", "the trustees")
    assert got.evidence[0].box == place("Harlow Heating", MINUTES)


@pytest.mark.parametrize(("odds", "count"), [(-1, 0), (-8, 1)])
async def test_readers_that_agree_settle_nothing_if_both_deny_that_there_is_an_answer(odds, count):
    engine, quoter = saying("Not found", "Harlow Heating", "No"), quoting("Harlow Heating", odds)
    await asked(engine, "Which architect designed the concert hall?", MINUTES, quoter=quoter)
    assert looks(engine) == count


async def test_a_doubtful_quote_yields_to_a_model_that_is_sure():
    engine = saying("wrong", "Harlow Heating", logprob=lambda call: -0.001)
    got = await asked(engine, BOILER, MINUTES, quoter=quoting("the trustees", 1))
    assert got.text == "Harlow Heating"


async def test_the_quoters_agreement_verifies_an_answer_to_a_question_in_other_words():
    question, engine = "Who was chosen to replace the faulty boiler?", saying("Harlow Heating")
    assert (await asked(engine, question, MINUTES)).status == "unverified"
    got = await asked(engine, question, MINUTES, quoter=quoting("Harlow Heating"))
    assert got.status == "verified"


async def test_a_question_in_another_language_is_not_put_to_the_quoter():
    question = "Welche Firma ersetzt den kaputten Boiler?"
    quoter = partial(pytest.fail, "It was loaded.")
    assert (await asked(saying("Harlow Heating"), question, MINUTES, quoter=quoter)).guess


async def test_a_quoter_that_cannot_load_costs_a_warning_and_not_the_answer():
    async def broken():
        raise EngineUnavailable("It is not on the hub.")

    got = await asked(saying("Harlow Heating"), BOILER, MINUTES, quoter=broken)
    assert (got.text, [each.code for each in got.warnings]) == ("Harlow Heating", ["no_quoter"])


async def test_the_quoters_agreement_does_not_verify_an_answer_for_another_year():
    question = "Who was chosen in 2021 to replace the faulty boiler?"
    got = await asked(saying("Harlow Heating"), question, MINUTES, quoter=quoting("Harlow Heating"))
    assert got.status == "unverified"
