import asyncio
import re
from functools import partial

import pytest

from support.reranking import KnowingQuoter
from support.scripted import ScriptedEngine
from support.searching import Library, Scan, filler
from viscot.models.engine import Delta
from viscot.models.errors import EngineUnavailable
from viscot.pipelines import visual_cot
from viscot.pipelines.boxes import Box
from viscot.pipelines.documents import asking
from viscot.pipelines.events import Notice, Progress
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.documents import Document
from viscot.pipelines.visual_cot import Options, Step, VisionModel

QUESTION, LOCKER = "What is the locker code?", "Locker code: 6048"
TALK = "Your locker code is sent by post"
BY_TEXT = Options(locator="text")


def attentive():
    """A model that finds the code in the last text that it was given, and says if there is none."""
    code = None

    def script(call):
        nonlocal code
        if "Text on the page" in call.text:
            code = re.search(r"code: (\d+)", call.text)
        if "yes or no" in call.text:
            return "Yes" if code else "No"
        return code[1] if code else "Not found"

    return VisionModel.of(ScriptedEngine(script, logprob=lambda call: -0.001))


async def asked(library, question=QUESTION, options=BY_TEXT, model=None, document=None):
    model, document = model or attentive(), document or library.document
    return [each async for each in asking.ask(model, document, question, options, library.desk)]


def of(kind, events):
    return [each for each in events if isinstance(each, kind)]


async def test_the_answer_is_proved_on_the_page_that_was_found():
    *events, answer = await asked(library := Library(*filler(3), LOCKER))
    assert (answer.text, answer.status, answer.evidence[0].page) == ("6048", "verified", 4)
    assert [type(e) for e in events if not isinstance(e, Progress)] == [Page, Step, Delta]
    assert library.pages_read == [4]


@pytest.mark.parametrize("brief", [True, False])
async def test_a_page_without_the_answer_costs_its_tokens_and_streams_nothing(brief):
    model, options = attentive(), Options(locator="text", brief=brief)
    library = Library(TALK, f"{LOCKER}\nand a great many other words beside it")
    *events, answer = await asked(library, options=options, model=model)
    assert library.pages_read == [1, 2]
    assert [page.number for page in of(Page, events)] == [2]
    assert {step.page for step in of(Step, events)} == {2}
    assert "".join(delta.text for delta in of(Delta, events)) == answer.text == "6048"
    assert answer.usage.image_tokens == 64 * sum(len(c.pictures) for c in model.engine.calls)


async def test_not_found_comes_after_a_few_likely_pages_and_stands_on_the_likeliest():
    *events, answer = await asked(library := Library(*filler(2), *[TALK] * 5))
    assert (answer.status, of(Page, events)[-1].number) == ("not_found", 3)
    assert library.pages_read == [3, 4, 5]


async def test_a_wild_guess_on_a_later_page_does_not_replace_not_found():
    library = Library(TALK, TALK)
    engine = ScriptedEngine(
        lambda call: "Not found" if library.pages_read == [1] else "Perhaps blue",
        logprob=lambda call: -3,
    )
    assert (await asked(library, model=VisionModel.of(engine)))[-1].status == "not_found"
    assert library.pages_read == [1, 2]


async def test_a_page_need_not_repeat_the_words_that_name_the_whole_file():
    question, hotel = "What is the Seaview locker code?", "Seaview hotel"
    named, other = [(await asked(Library(e, LOCKER), question))[-1] for e in (hotel, "Rivers")]
    assert (named.text, named.status) == ("6048", "verified")
    assert named.confidence > other.confidence


async def test_the_only_likely_page_is_streamed_as_it_is_answered():
    library, model = Library("Rivers", "Hills"), attentive()
    async for event in asking.ask(model, library.document, "Summarise this", BY_TEXT, library.desk):
        assert not (isinstance(event, Page) and model.engine.calls)
    assert library.pages_read == [1]


async def test_a_reading_of_prose_is_not_replaced_by_a_line_that_no_reader_gave():
    said = "Keys are kept with the porter on duty"
    library = Library("Rivers", "On keys\nThe porter on duty always keeps hold of all spare sets")
    engine = ScriptedEngine(
        lambda c: "Yes" if "yes or no" in c.text else said if "Text on" in c.text else ""
    )
    answer = (await asked(library, "How are keys kept?", model=VisionModel.of(engine)))[-1]
    assert (answer.text, answer.status) == (said, "unverified")


async def test_unlikely_pages_are_not_tried():
    answer = (await asked(library := Library(TALK, "Gate code: 7316")))[-1]
    assert (answer.status, library.pages_read) == ("not_found", [1])


async def test_pictures_that_were_left_unread_are_searched_before_giving_up():
    answer = (await asked(Library(TALK, *filler(3), Scan(LOCKER))))[-1]
    assert (answer.text, answer.evidence[0].page, answer.warnings) == ("6048", 5, ())


async def test_the_searchs_warnings_are_streamed_and_in_the_result():
    *events, answer = await asked(Library(LOCKER, *filler(3), Scan("A map")))
    assert [each.code for each in answer.warnings] == ["pages_not_searched"]
    assert of(Notice, events) == list(answer.warnings)


async def test_an_answer_is_not_verified_while_another_page_is_as_likely():
    alone = (await asked(Library(LOCKER, "Rivers")))[-1]
    repeated = (await asked(Library(LOCKER, LOCKER)))[-1]
    rivalled = (await asked(Library(LOCKER, *filler(40), "Locker code: 1177")))[-1]
    assert (repeated.status, rivalled.status) == ("verified", "unverified")
    assert rivalled.confidence == pytest.approx(alone.confidence / 2, abs=0.01)


async def test_the_quoter_may_choose_between_two_pages_but_proves_neither():
    quoter = partial(asyncio.sleep, 0, KnowingQuoter("1177"))
    answer = (await asked(Library(LOCKER, "Locker code: 1177\nThank you", quoter=quoter)))[-1]
    assert (answer.text, answer.status) == ("1177", "unverified")


async def test_a_quoter_that_the_search_and_the_page_both_miss_is_reported_once():
    async def quoter():
        raise EngineUnavailable("It is not here.")

    page = "The spare keys of the north gate are kept by the porter in his lodge."
    library = Library(page, page.replace("porter", "warden"), quoter=quoter)
    *events, answer = await asked(library, "Who keeps the spare keys of the north gate?")
    assert [each.code for each in of(Notice, events)].count("no_quoter") == 1
    assert [each.code for each in answer.warnings].count("no_quoter") == 1


@pytest.mark.parametrize("surer", ["6048", "7316"])
async def test_of_pages_that_the_search_cannot_tell_apart_the_surer_answer_wins(surer):
    library = Library(*filler(30), "Locker: 6048", "Locker: 7316")

    def code(call):
        return ["6048", "7316"][library.pages_read[-1] - 31]

    engine = ScriptedEngine(
        lambda c: "Yes" if "yes or no" in c.text else code(c) if "Text on" in c.text else "",
        logprob=lambda call: -0.001 if code(call) == surer else -3,
    )
    *events, answer = await asked(library, model=VisionModel.of(engine))
    assert (answer.text, answer.status) == (surer, "unverified")
    assert [page.number for page in of(Page, events)] == [answer.evidence[0].page]


async def test_a_named_page_is_the_only_one_asked_and_its_number_is_not():
    library, model = Library(LOCKER, "Locker code: 1177", TALK), attentive()
    answer = (await asked(library, "What is the locker code on page 2?", model=model))[-1]
    assert (answer.text, answer.status) == ("1177", "verified")
    assert not any("page 2" in call.text for call in model.engine.calls)
    assert (await asked(library, "What is the locker code on page 3?"))[-1].status == "not_found"


async def test_a_box_without_a_page_is_on_the_first():
    page, *_ = await asked(Library("Rivers", LOCKER), options=Options(box=Box(0, 0, 99, 99)))
    assert (page.number, [each.code for each in page.warnings]) == (1, ["first_page_only"])


async def test_one_page_is_asked_just_as_an_image_is():
    library, models = Library("Rivers", LOCKER), (attentive(), attentive())
    question, document = "What is the locker code on page 1?", Document.of(library.data, 2)
    page, *events = await asked(library, question, model=models[0], document=document)
    aids = library.desk.aids(page)
    plain = [e async for e in visual_cot.ask(models[1], page.image, question, BY_TEXT, aids)]
    assert events[:-1] == plain[:-1]
    ours, theirs = ([(c.text, c.decoding) for c in each.engine.calls] for each in models)
    assert ours == theirs


async def test_on_a_long_page_the_model_reads_the_passage_and_not_the_column_beside_it():
    left = [f"Line {n} is all about the rivers and the hills" for n in range(60)]
    left[41] = "Locker code: 6048"
    shown = "\n".join(f"{line:60}Another column tells of lakes" for line in left)
    library, model = Library("Rivers", "\n".join(left), shown=["Rivers", shown]), attentive()
    assert (await asked(library, model=model))[-1].text == "6048"
    assert "Line 40 " in (prompt := model.engine.calls[0].text)
    assert "lakes" not in prompt


async def test_locating_goes_on_to_the_page_that_has_the_label():
    library = Library("Changes you save", "Save changes\nand a great many other words beside it")
    words = 'the "Save changes" button on pages 1 and 2'
    page, found = await asking.locate(
        attentive(), library.document, words, BY_TEXT, True, library.desk
    )
    assert (page.number, found.step.page, found.boxes[0].pixels()) == (2, 2, (0, 0, 120, 20))
