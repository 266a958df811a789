"""Options that are all printed, for a model that reads the first whatever is ticked."""

import pytest

from support.extracting import TypedFile, form, knowing
from support.proving import saying
from support.teaching import asked, outcome, reading, taught
from viscot.pipelines.documents import asking
from viscot.pipelines.documents.extraction.pipeline import extract
from viscot.pipelines.documents.extraction.results import Extraction
from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, VisionModel


async def answer(page, question="What is the cover?", said="Basic"):
    file, model = TypedFile(f"Policy request\n{page}"), VisionModel.of(saying(said))
    got = await result_of(asking.ask(model, file.document, question, Options(), file.desk), Answer)
    return got.text, got.status


@pytest.mark.parametrize(
    "page",
    [
        "Cover:  ☐ Basic  ☒ Full term  ☐ None\nExcess:  ☒ Low  ☐ High",
        "Cover: ☐ Basic ☑ Full term",
        "Cover:  Basic ☐  Full term ☒",
        "Cover:  ☐ A Basic  ☒ Full term  Smoker:  ☒ No",
        "Cover:\n☐ Basic\n☐ Partial\n☒ Full term\nExcess:\n☒ Low",
    ],
)
async def test_an_option_that_is_not_ticked_gives_way_to_the_one_that_is(page):
    assert await answer(page) == ("Full term", "unverified")


async def test_a_reading_of_two_options_is_cut_to_the_ticked_one():
    assert await answer("Cover: ☒ Basic ☐ Full", said="Basic Full") == ("Basic", "unverified")


async def test_the_ticked_option_is_verified_as_any_value_is():
    assert await answer("Cover:  ☒ Basic  ☐ Full") == ("Basic", "verified")


@pytest.mark.parametrize(
    ("page", "question"),
    [
        ("Cover:  ☐ Basic  ☐ Full", "What is the cover?"),
        ("Cover:  ☐ Basic  ☒ Full  ☒ Glass", "What is the cover?"),
        ("Cover:  ☐ Basic  ☒ Full", "Which cover is not ticked?"),
        ("Cover:  ☒ Basic  ☐ Full", "Which cover isn't ticked?"),
        ("Cover:  ☐ Basic  ☐ Full  Smoker:  ☒ No", "What is the cover?"),
        ("Cover:  Basic  Full", "Which cover is circled?"),
    ],
)
async def test_without_one_tick_to_go_by_the_reading_stands_unproved(page, question):
    assert await answer(page, question) == ("Basic", "unverified")


async def test_a_field_is_the_ticked_option_too():
    file, model = TypedFile("Cover:  ☐ Basic  ☒ Full"), VisionModel.of(knowing(cover="Basic"))
    events = extract(model, file.document, parse(form(cover="string")), file.desk)
    field = (await result_of(events, Extraction)).fields["/cover"]
    assert (field.value, field.status) == ("Full", "unverified")


async def test_a_lesson_learns_to_go_by_the_tick():
    def page(ticked, options=("Basic", "Full", "Glass")):
        boxes = (f"{'☐☒'[at == ticked % 3]} {each}" for at, each in enumerate(options))
        return f"Policy request\nCover  {'  '.join(boxes)}"

    got = await outcome("Which?", lambda n: ("Basic", "Full", "Glass")[n % 3], lambda n: [page(n)])
    new = page(1, ("Basic", "Theft", "Glass"))
    assert (await asked(taught(reading("Policy"), got), "Which?", new)).text == "Theft"
