"""A taught model, as it is asked."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from support.extracting import form
from support.proving import saying
from support.scripted import ScriptedEngine
from support.teaching import (
    HAULIERS,
    LOAD,
    asked,
    docket,
    nett,
    outcome,
    reading,
    shown,
    taught,
    weights,
)
from viscot.models.errors import EngineUnavailable
from viscot.pipelines.boxes import Box
from viscot.pipelines.documents.extraction.pipeline import extract
from viscot.pipelines.documents.extraction.results import Extraction
from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.events import result_of
from viscot.pipelines.training.teaching.records import Topic
from viscot.pipelines.visual_cot import VisionModel, sheets
from viscot.pipelines.visual_cot.probe import Calibration

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
async def load():
    return await outcome(model=reading("Gross"))


async def test_the_lesson_overrules_a_reader_that_is_known_to_err_but_proves_nothing_alone(load):
    answer = await asked(taught(reading("Gross"), load), LOAD, docket(50), locator="text")
    assert (answer.text, answer.status, answer.guess) == (nett(50), "unverified", weights(50)[0])
    assert answer.evidence[0].text == nett(50)
    assert answer.steps[0].box == Box(*answer.evidence[0].box.pixels())


async def test_it_is_verified_where_the_model_reads_the_same():
    model = taught(reading("Nett"), await outcome())
    answer = await asked(model, LOAD, docket(50))
    assert (answer.text, answer.status) == (nett(50), "verified")


async def test_a_model_that_misunderstands_the_question_may_second_by_the_printed_label(load):
    def script(call):
        return nett(50) if "What is the Nett?" in call.text else weights(50)[0]

    answer = await asked(taught(VisionModel.of(ScriptedEngine(script)), load), LOAD, docket(50))
    assert (answer.text, answer.status) == (nett(50), "verified")


async def test_on_a_page_unlike_its_examples_the_model_decides():
    page = "Delivery slip\nLoad weight: 61.50\nEmpty: 17.25\nFull: 78.75"
    assert (await asked(taught(reading("weight"), await outcome()), LOAD, page)).text == "61.50"


async def test_a_reworded_question_gets_the_lesson_and_an_untaught_one_the_base(load):
    model, other = taught(reading("Gross"), load), "What is the weight of the lorry?"
    assert (await asked(model, "Tell me the load's weight.", docket(50))).text == nett(50)
    answers = [await asked(each, other, docket(50)) for each in (model, reading("Gross"))]
    assert len({(each.text, each.status, each.confidence) for each in answers}) == 1


async def test_a_callers_box_outranks_the_lesson(load):
    page, box = "Gross    41.00\nNett    12.00", Box(0, 0, 400, 15)
    assert (await asked(taught(reading("Gross"), load), LOAD, page, box=box)).text == "41.00"


async def test_an_empty_answer_teaches_not_found():
    def permit(number):
        return f"P{number}7{number}" if number % 3 else None

    def page(number):
        return docket(number, f"Order: Q{number}31", *[f"Licence: {permit(number)}"][: number % 3])

    question, eager = "What is the permit number?", reading("Order")
    model = taught(eager, await outcome(question, permit, lambda n: [page(n)], eager))
    answers = [await asked(model, question, page(number)) for number in (30, 31)]
    assert [(each.text, each.status) for each in answers] == [
        ("", "not_found"),
        (permit(31), "unverified"),
    ]


async def test_the_lesson_finds_its_page_in_a_file():
    def pages(number):
        return [
            "The weight of the load is given below\nDeposit 20.00",
            docket(number),
            "Terms 1.00",
        ]

    model = taught(reading("Deposit"), await outcome(pages=pages, model=reading("Deposit")))
    answer = await asked(model, LOAD, *pages(50)[::2], docket(50), locator="text")
    assert (answer.text, answer.evidence[0].page, answer.steps[0].page) == (nett(50), 3, 3)


async def test_a_field_gets_a_questions_lesson_and_its_own_type(load):
    file = shown(model := taught(reading("Gross"), load), docket(50))
    root = parse(form(load_weight="number", gross="number"))
    events = extract(model, file.document, root, file.desk)
    got = await result_of(events, Extraction)
    assert got.data == {"load_weight": float(nett(50)), "gross": float(weights(50)[0])}
    assert got.fields["/load_weight"].evidence[0].text == nett(50)


@pytest.mark.parametrize(
    ("printed", "seen", "answer"),
    [
        ("Northgate Frelght Ltd", "Tare", "Northgate Freight Ltd"),
        ("Northgate Frelght Ltd", "Carrier", "Northgate Frelght Ltd"),  # two readers agree
        ("Northgate Freight 2 Ltd", "Tare", "Northgate Freight 2 Ltd"),
        ("Northgate Air Freight Ltd", "Tare", "Northgate Air Freight Ltd"),
    ],
)
async def test_a_known_name_mends_a_misread_letter_and_nothing_more(printed, seen, answer):
    question = "Who moved it?"
    model = taught(reading(seen), await outcome(question, lambda n: HAULIERS[n % 3]))
    got = await asked(model, question, docket(30).replace(HAULIERS[0], printed))
    assert (got.text, got.evidence[0].text) == (answer, printed)
    assert got.status == "unverified" or answer == printed


async def test_lessons_are_stored_as_json_and_answer_alike_when_loaded(load, tmp_path):
    model = taught(reading("Gross"), load)
    model.calibration.save(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json"}
    loaded = VisionModel(**vars(model) | {"calibration": Calibration.load(tmp_path)})
    answers = [await asked(each, LOAD, docket(50)) for each in (model, loaded)]
    assert len({(each.text, each.confidence) for each in answers}) == 1


async def test_lessons_of_the_first_format_keep_their_meaning():
    model = VisionModel(**vars(reading("Gross")) | {"calibration": Calibration.load(STORED)})
    for number in range(50, 56):
        answer = await asked(model, LOAD, docket(number))
        assert (answer.text, answer.confidence > 0.8) == (nett(number), True)


@pytest.mark.parametrize(
    "stored", ["{", json.dumps({"format": 2}), '{"format": 1, "lessons": [1]}']
)
def test_lessons_that_are_damaged_or_from_a_later_version_are_refused(load, tmp_path, stored):
    Calibration(lessons=(load.lesson,)).save(tmp_path)
    (tmp_path / "lessons.json").write_text(stored)
    with pytest.raises(EngineUnavailable, match="Calibrate it again"):
        Calibration.load(tmp_path)


async def test_a_value_that_ocr_missed_is_the_base_models(load):
    model = taught(VisionModel.of(saying("12.50")), load)
    got = await asked(model, LOAD, "Quarry docket\nGross\nTare\nNett\nDrive safely")
    assert (got.text, got.status) == ("12.50", "unverified")


async def test_the_end_of_a_figure_in_groups_is_not_verified(load):
    page = docket(33).replace(nett(33), whole := f"1 2{nett(33)}")
    got = await asked(taught(reading("Nett"), load), LOAD, page)
    assert got.text == whole or got.status == "unverified"


async def test_the_words_of_its_pages_find_an_unlabelled_value_in_a_long_file():
    def pages(number):
        terms = [f"The weight of the load must be declared\nFee    {n}.{number}" for n in range(9)]
        return [*terms[: 3 + number % 3], f"{nett(number)} t\nSigned", *terms[3 + number % 3 :]]

    model = taught(reading("Fee"), await outcome(pages=pages, count=8))
    assert (await asked(model, LOAD, *pages(20))).text == nett(20)


@pytest.mark.parametrize("more", [[], ["Terms and conditions apply"]])
async def test_a_firm_lesson_is_seconded_from_a_few_rows_without_the_picture(more):
    model = taught(VisionModel.of(engine := saying(nett(50))), await outcome())
    answer = await asked(model, LOAD, docket(50), *more)
    assert (answer.text, answer.status) == (nett(50), "verified")
    assert not any(call.pictures for call in engine.calls)


async def test_a_firm_lesson_that_the_model_does_not_second_is_unverified_and_takes_no_look():
    model = taught(VisionModel.of(engine := saying(weights(50)[0])), await outcome())
    answer = await asked(model, LOAD, docket(50))
    assert (answer.text, answer.status) == (nett(50), "unverified")
    assert not any(call.pictures for call in engine.calls)


async def test_an_unsure_lesson_that_agrees_with_the_pages_words_takes_no_look():
    page = "Delivery slip\nLoad weight: 61.50\nEmpty: 17.25\nFull: 78.75"
    model = taught(VisionModel.of(engine := saying("61.50")), await outcome())
    assert (await asked(model, LOAD, page)).text == "61.50"
    assert not any(call.pictures for call in engine.calls)


async def test_nor_does_one_that_agrees_with_a_reading_which_would_not_stand_alone():
    page = "Delivery slip\nCargo: 61.50\nEmpty: 17.25\nFull: 78.75"
    model = taught(VisionModel.of(engine := saying("61.50")), await outcome())
    assert (await asked(model, LOAD, page)).text == "61.50"
    assert all("Text on the page" in call.text for call in engine.calls)


async def test_a_name_goes_on_where_its_line_had_no_room_for_the_next_word():
    def lines(number):
        words = [f"{chr(65 + (number + at) % 26)}{chr(97 + number % 26) * 6}" for at in range(8)]
        return " ".join(words[: 5 if number % 2 else 3]), " ".join(words[5:7])

    def page(number):
        return "\n".join(["Visitor pass for the north gate and yard", *lines(number), "Badge 17"])

    def name(number):
        return " ".join(lines(number)[: 1 + number % 2])

    got = await outcome("Who came?", name, lambda n: [page(n)])
    assert got.after.right == 12
    assert got.lesson.rank["step.full"] > 0 > got.lesson.rank["break.under.step.full"]


@pytest.mark.parametrize(
    ("question", "value", "wrapped"),
    [
        ("When must I reply?", lambda n: f"{n + 11} March 20{n + 11}", "9 June\n2031"),
        ("Who has my file?", lambda n: f"{'ABCDEF'[n]}lma {'KLMNPR'[n]}ovak", "Ines\nOkafor"),
    ],
)
async def test_a_value_may_break_where_its_sentence_wraps(question, value, wrapped):
    def letter(value):
        lines = "Dear member,", "We wrote to Ola Berg on 3 May 2030 about the roof."
        return "\n".join([*lines, f"For all that is still open, go by {value} and no other."])

    got = await outcome(question, value, lambda n: [letter(value(n))], count=6)
    answer = await asked(taught(reading("Dear"), got), question, letter(wrapped))
    assert [each.text for each in answer.evidence] == wrapped.split("\n")


async def test_on_a_photo_the_look_seconds_a_taught_field(monkeypatch):
    schema = parse(form(carrier="string"))
    topic = Topic("/carrier", schema.members["carrier"])
    lesson = replace((got := await outcome(topic, lambda n: HAULIERS[n % 3])).lesson, labels=())
    model = taught(VisionModel.of(saying(HAULIERS[2])), replace(got, lesson=lesson))
    monkeypatch.setattr(sheets, "is_plain", lambda image: False)
    file = shown(model, docket(50))
    result = await result_of(extract(model, file.document, schema, file.desk), Extraction)
    assert (result.data["carrier"], result.fields["/carrier"].status) == (HAULIERS[2], "verified")
