"""Grounding, through the whole pipeline."""

import asyncio
from dataclasses import replace

import pytest
from PIL import Image

from support.detecting import ScriptedDetector
from support.proving import FORM, SIZE, SMOLVLM, Typed, asked, events_of, place, saying
from support.scripted import ScriptedEngine
from viscot.models.engine import Decoding, Delta, Message, Picture
from viscot.models.errors import EngineUnavailable, InputError
from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.grounding.page_text import IS_THERE, MOST_CHARACTERS
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.visual_cot import Aids, Options, VisionModel, locate

TAGS = "Kettle\nPrice: $37.40" + "\n" * 70 + " " * 150 + "Toaster\n" + " " * 150 + "Price: $52.90"


async def test_two_readers_that_agree_verify_the_pages_own_characters():
    got = await asked(saying("1,501.2"), "What is the annual fee?")
    assert (got.text, got.status, got.guess) == ("$1,501.20", "verified", "1,501.2")
    assert got.confidence > 0.8
    [evidence], [step] = got.evidence, got.steps
    assert (evidence.box, evidence.page) == (place("$1,501.20"), 4)
    assert (evidence.text, evidence.source) == ("$1,501.20", "ocr")
    assert (step.locator, step.chosen, step.page) == ("text", True, 4)
    assert step.region.holds(evidence.box)


async def test_the_stream_has_the_grounded_answer_and_not_the_guess():
    events = await events_of(saying("1,501.2"), "What is the annual fee?")
    assert [each.text for each in events if isinstance(each, Delta)] == ["$1,501.20"]


async def test_a_misreading_is_mended():
    got = await asked(saying("Kestral", "Kestrel"), "Which boat?", locator="text")
    assert (got.text, got.guess) == ("Kestrel", "Kestral")


async def test_a_value_loses_what_was_not_asked_for():
    got = await asked(saying("03/04/2026 10:15"), "On what date did she join?")
    assert (got.text, got.evidence[0].box) == ("03/04/2026", place("03/04/2026"))


async def test_an_answer_over_two_lines_is_completed_and_has_a_box_on_each():
    got = await asked(saying("12 Quay Road"), "What is the address?")
    assert got.text == "12 Quay Road, Leeds 41022"
    assert [each.box for each in got.evidence] == [place("12 Quay Road,"), place("Leeds 41022")]


async def test_readers_that_disagree_verify_nothing():
    got = await asked(saying("Ada Byron", "Kestrel"), "Who is it for?")
    assert got.status == "unverified"


@pytest.mark.parametrize(
    ("label", "value"),
    [
        ("Total", "1 200,50 €"),
        ("Total", "$4.5 million"),
        ("Date", "01/03/2026 - 31/03/2026"),
        ("Opening time", "09:00-17:00"),
        ("Lead time", "3 weeks"),
        ("Prices", "37.40, 52.90, 9.00"),
    ],
)
async def test_a_value_that_both_readers_give_is_not_trimmed_into_another(label, value):
    got = await asked(saying(value), f"What is the {label.lower()}?", f"{FORM}{label}:  {value}")
    assert got.text == value


@pytest.mark.parametrize(
    ("zoom", "text"), [("$48.00", "$46.00"), ("$1,501.20", "$40.00"), ("Deposit", "Deposit")]
)
async def test_a_label_verifies_no_value_that_a_reader_disputes(zoom, text):
    got = await asked(saying(zoom, text), "What is the deposit?", locator="text")
    assert got.status != "verified"


async def test_a_printed_figure_is_no_misreading_of_its_neighbour():
    page = "Total  45.34\nTotal  45.35\nCash  50.00"
    got = await asked(saying("45.34", "45.35"), "What is the total?", page, locator="text")
    assert got.status == "unverified"


async def test_a_reader_that_says_none_gives_no_value():
    got = await asked(saying("None", is_there="No"), "What is the berth?", f"{FORM}Berth:\nCox: Bo")
    assert (got.text, got.status) == ("", "not_found")


async def test_what_the_page_lacks_is_not_found():
    events = await events_of(saying("6048", "41022", "No"), "What is the passport number?")
    got = events[-1]
    assert (got.text, got.status, got.guess, got.evidence) == ("", "not_found", "6048", ())
    assert not any(isinstance(each, Delta) for each in events)


@pytest.mark.parametrize(("is_there", "text"), [("Yes", "9.00"), ("No", "")])
async def test_where_ocr_reads_nothing_only_the_model_can_say_that_it_is_not_there(is_there, text):
    assert (await asked(saying("9.00", is_there=is_there), "What is the total?", "")).text == text


async def test_words_that_ocr_missed_are_kept_and_unverified():
    got = await asked(saying("Regatta"), "What does the flag say?")
    assert (got.text, got.status) == ("Regatta", "unverified")
    assert [(each.source, each.box) for each in got.evidence] == [("zoom", got.steps[0].region)]


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("What is the sum of the deposit and the annual fee?", "$1,541.20"),
        ("What colour is the paper?", "Kestral grey"),
        ("What is 10% of the locker number?", "604"),
        ("Is she a member?", "Yes"),
        ("How many stamps does it bear?", "2"),
        ("What animal is this?", "Otter"),
    ],
)
async def test_what_is_not_printed_is_answered_and_never_snapped(question, guess):
    got = await asked(saying(guess, is_there="No"), question)
    assert (got.text, got.status) == (guess, "unverified")
    assert all(each.source == "zoom" for each in got.evidence)


async def test_two_things_are_found_in_two_places():
    def script(call):
        if IS_THERE in call.text:
            return "Yes"
        return "$52.90" if "of the toaster" in call.text else "$37.40"

    question = "What are the prices of the kettle and the toaster?"
    got = await asked(ScriptedEngine(script, family=SMOLVLM), question, TAGS)
    assert got.text == "$37.40 and $52.90"
    assert [each.box for each in got.evidence] == [place("$37.40", TAGS), place("$52.90", TAGS)]
    assert [step.chosen for step in got.steps] == [True, True]


async def test_a_comparison_looks_at_each_thing_that_it_names():
    got = await asked(saying("Kettle"), "Is the kettle cheaper than the toaster?", TAGS)
    for price in ("$37.40", "$52.90"):
        assert any(step.region.holds(place(price, TAGS)) for step in got.steps)


async def test_a_models_own_box_is_grounded_too():
    got = await asked(saying("6048", family=family_of({"model_type": "llava"})), "Which locker?")
    assert (got.steps[0].locator, got.status) == ("generate", "verified")
    assert got.evidence[0].box == place("6048")


async def test_the_answer_comes_from_inside_a_callers_box():
    engine = saying("$1,501.20", "$40.00")
    got = await asked(engine, "What is the fee?", box=place("$40.00"))
    assert (got.text, got.evidence[0].box) == ("$40.00", place("$40.00"))
    assert not any("1,501" in call.text for call in engine.calls)


@pytest.mark.parametrize("box", [Box(900, 900, 1200, 1000), place("Boat  Kestrel")])
@pytest.mark.parametrize("guess", ["$1,501.20", "It costs about $1,501.20 for each year"])
async def test_a_box_without_the_answer_does_not_get_what_is_printed_elsewhere(box, guess):
    got = await asked(saying(guess, ""), "What is the fee?", box=box)
    assert (got.text, got.status) == ("", "not_found")


async def test_a_look_is_told_the_lines_in_its_crop_for_its_drafts():
    engine = saying("$37.40")
    await asked(engine, "What is the price of the kettle?", TAGS, locator="text", max_zooms=1)
    assert {call.decoding.in_view for call in engine.calls} == {"", "Kettle Price: $37.40"}


@pytest.mark.parametrize("quarters", [1, 2, 3])
async def test_a_turned_page_is_shown_upright_and_boxed_where_it_lies(quarters):
    upright = Image.new("RGB", SIZE, "white")
    upright.paste("red", place("6048").pixels())
    image, engine = upright.rotate(-90 * quarters, expand=True), saying("6048")
    reader = Typed(FORM, quarters)
    got = await asked(engine, "Which locker?", reader=reader, image=image, locator="text")
    for box in (got.evidence[0].box, got.steps[0].box):
        assert image.crop(box.pixels()).getcolors() == [(box.area, (255, 0, 0))]
    assert all(call.pictures[0].image.tobytes() == upright.tobytes() for call in engine.calls)
    again = await asked(
        saying("Ada"),
        "What is this?",
        reader=Typed(FORM, quarters),
        image=image,
        box=got.evidence[0].box,
    )
    assert again.text == "6048"


@pytest.mark.parametrize(
    "options",
    [
        {"ground": False, "locator": "search"},
        {"locator": "none"},
        {"locator": "center"},
        {"locator": "random"},
        {"preset": "paper"},
        {"max_zooms": 0},
    ],
)
async def test_the_paper_and_its_ablations_read_nothing_and_keep_the_guess(options):
    reader = Typed(FORM)
    got = await asked(saying("1,501.2"), "What is the annual fee?", reader=reader, **options)
    assert (got.text, got.status, got.evidence, reader.reads) == ("1,501.2", "unverified", (), 0)


async def test_grounding_can_be_asked_for_without_a_zoom():
    got = await asked(saying("1,501.2"), "What is the annual fee?", locator="none", ground=True)
    assert (got.text, got.steps) == ("$1,501.20", ())


async def test_a_long_page_is_cut_to_the_rows_that_matter():
    rows = [f"Row {number} has nothing of interest" for number in range(400)]
    rows[333], engine = "Locker code: 6048", saying("6048")
    image = Image.new("RGB", (600, 8000), "white")
    got = await asked(engine, "What is the locker code?", "\n".join(rows), image=image)
    assert "Locker code: 6048" in engine.calls[0].text
    assert len(engine.calls[0].text) < MOST_CHARACTERS + 300
    assert got.text == "6048"
    assert max(got.steps[0].crop.size) < 800


async def test_an_engine_with_no_room_for_the_text_still_answers():
    def script(call):
        if "Text on the page" in call.text:
            raise InputError("The prompt is too long.")
        return "6048"

    got = await asked(ScriptedEngine(script, family=SMOLVLM), "Which locker?")
    assert got.text == "6048"


async def test_an_engine_without_probabilities_is_not_asked_for_them():
    class Hosted(ScriptedEngine):
        async def generate(self, messages, decoding):
            assert not decoding.top_logprobs
            async for output in super().generate(messages, decoding):
                yield replace(output, tokens=())

    got = await asked(Hosted(saying("6048").script, family=SMOLVLM), "Which locker?")
    assert (got.text, got.status) == ("6048", "verified")


async def test_braces_on_a_page_and_in_a_question_stay_text():
    engine = saying("6048")
    await asked(engine, "Which {text} locker?", "Locker {question} {0}  6048")
    assert "Locker {question} {0} 6048\n\nWhich {text} locker?" in engine.calls[0].text


@pytest.mark.parametrize(
    ("reply", "status", "quoted"),
    [
        ("The annual fee is 1501.20.", "verified", ["$1,501.20"]),
        ("It is $40.00, down from $1,501.20.", "unverified", ["$1,501.20", "$40.00"]),
        ("The annual fee is not $1,501.20.", "unverified", ["$1,501.20"]),
        ("The annual fee is -$1,501.20.", "unverified", ["$1,501.20"]),
        ("The annual fee is €1,501.20.", "unverified", ["$1,501.20"]),
        ("The annual fee is $99.00.", "unverified", [None]),
    ],
)
async def test_a_chat_reply_stays_whole_and_gets_evidence_for_what_it_quotes(reply, status, quoted):
    events = await events_of(saying(reply, "$1,501.20"), "What is the annual fee?", brief=False)
    got = events[-1]
    assert got.text == reply == "".join(each.text for each in events if isinstance(each, Delta))
    assert (got.status, [each.text for each in got.evidence]) == (status, quoted)


async def test_a_chat_reply_is_not_emptied_when_nothing_is_found():
    got = await asked(
        saying("It is 6048.", "41022", "No"), "What is the passport number?", brief=False
    )
    assert (got.text, got.status) == ("It is 6048.", "not_found")


async def test_json_is_never_rewritten():
    decoding = Decoding(json_schema={"type": "object"})
    got = await asked(saying('{"locker": 6048}'), "Which locker?", decoding=decoding)
    assert (got.text, got.status) == ('{"locker": 6048}', "unverified")
    assert got.evidence[0].box == place("6048")


async def test_a_question_about_a_thing_goes_to_the_detector():
    detector = ScriptedDetector({"boat": [((500, 500, 900, 700), 0.6)]})
    got = await asked(
        saying("Red"), "What colour is the boat?", detector=lambda: asyncio.sleep(0, detector)
    )
    assert (got.text, got.status, got.steps[0].locator) == ("Red", "unverified", "detect")
    assert [(each.source, each.box) for each in got.evidence] == [
        ("detector", (500, 500, 900, 700))
    ]


async def test_a_thing_that_the_detector_misses_is_answered_from_one_look():
    blind = ScriptedDetector()
    got = await asked(
        saying("Red", logprob=lambda call: -1),
        "What colour is the flag?",
        detector=lambda: asyncio.sleep(0, blind),
    )
    assert (got.text, got.steps, got.warnings[0].code) == ("Red", (), "no_match")


async def test_a_detector_that_cannot_load_fails_no_question_but_those_that_name_it():
    async def detector():
        raise EngineUnavailable("The detector can't be loaded.")

    got = await asked(saying("Red"), "What colour is the boat?", detector=detector)
    assert (got.text, [each.code for each in got.warnings]) == ("Red", ["no_locator"])
    with pytest.raises(EngineUnavailable):
        await asked(saying("Red"), "What colour is the boat?", detector=detector, locator="detect")


@pytest.mark.parametrize("locator", ["auto", "text"])
async def test_a_button_is_located_by_its_text(locator):
    image, page = Image.new("RGB", SIZE), "Save your work often\n\nCancel    Save"
    aids = Aids([Page(image, 1)], Typed(page), lambda: pytest.fail("no detector is needed"))

    async def located(expression):
        turns = [Message.user(Picture(image), expression)]
        return await locate(VisionModel.of(saying("")), turns, Options(locator), True, aids)

    assert (await located("the Save button")).boxes == (Box(100, 40, 140, 60),)
    absent = await located("the Print button")
    assert (absent.status, absent.step, absent.boxes) == ("not_found", None, ())
