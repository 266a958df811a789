import pytest
from PIL import Image

from support.detecting import ScriptedDetector
from support.reading import typed
from support.scripted import ScriptedEngine
from viscot.models.engine import Message, Picture
from viscot.pipelines.pages.words import Layout
from viscot.pipelines.visual_cot import Aids, Options, VisionModel
from viscot.pipelines.visual_cot.conversation import Conversation
from viscot.pipelines.visual_cot.locators import DETECT
from viscot.pipelines.visual_cot.locators.base import ABSENT, Query
from viscot.pipelines.visual_cot.run import Run

MIDDLE, LEFT, RIGHT = (300, 0, 400, 90), (100, 200, 150, 250), (500, 300, 790, 590)
FAINT = (0, 0, 9, 9)
THINGS = {
    "dog": [(MIDDLE, 0.8), (LEFT, 0.6), (RIGHT, 0.4), (FAINT, 0.2)],
    "bus": [(RIGHT, 0.5)],
    "red button": [(LEFT, 0.3)],
    "Print button": [(LEFT, 0.3)],
}
SCREEN = """\
Save  Cancel  Sign in
Save your work before you leave
Email  Step 10
Edit  Total: 9.00
Edit  The cat sat on the mat"""


async def find(words, page="", is_expression=True, detects=True):
    async def detector():
        assert detects, "the detector was loaded"
        return ScriptedDetector(THINGS)

    run = Run(VisionModel.of(ScriptedEngine()), Options(), Aids(detector=detector))
    turn = Message.user(Picture(Image.new("RGB", (800, 600))), words)
    query = Query(Conversation.of([turn]), is_expression, Layout(typed(page)))
    return await DETECT.find(run, query)


async def test_every_match_is_given_best_first_and_weighed_against_the_best():
    found = await find("the dog")
    assert [(each.box, each.score) for each in found] == THINGS["dog"]
    assert [each.weight for each in found] == pytest.approx([1, 0.75, 0.5, 0.25])
    assert {each.source for each in found} == {"detector"}


@pytest.mark.parametrize("words", ["the cat", "the Print button", '"print"', "?!", '"Step 11"'])
async def test_what_is_not_there_is_absent(words):
    assert (await find(words, SCREEN)).code == ABSENT


@pytest.mark.parametrize(
    ("words", "box"),
    [
        ("the dog on the left", LEFT),
        ("the rightmost dog", RIGHT),
        ("the top dog", MIDDLE),
        ("the dog in the bottom right corner of the photo", RIGHT),
        ("The largest dog.", RIGHT),
        ("the smallest dog", LEFT),
    ],
)
async def test_a_side_or_a_size_picks_one_of_the_clear_matches(words, box):
    [found] = await find(words)
    assert (found.box, found.weight) == (box, 1)


@pytest.mark.parametrize(
    ("words", "boxes"),
    [
        ("the Save button", [(0, 0, 40, 20)]),
        ("the blue Save button next to Cancel", [(0, 0, 40, 20)]),
        ("the save button", [(0, 0, 40, 20)]),
        ("the button labelled Cancel", [(60, 0, 120, 20)]),
        ("the “sign in” link", [(140, 0, 210, 20)]),
        ("the Signin link", [(140, 0, 210, 20)]),
        ("the Email text field", [(0, 40, 50, 60)]),
        ("the word leave", [(260, 20, 310, 40)]),
        ("the Edit link", [(0, 60, 40, 80), (0, 80, 40, 100)]),
        ("the lower Edit link", [(0, 80, 40, 100)]),
    ],
)
async def test_a_control_is_found_by_its_text_without_the_detector(words, boxes):
    found = await find(words, SCREEN, detects=False)
    assert [(each.box, each.source) for each in found] == [(box, "ocr") for box in boxes]


async def test_a_control_that_is_described_goes_to_the_detector():
    assert [each.box for each in await find("the red button", SCREEN)] == [LEFT]


async def test_a_thing_is_not_taken_for_its_name_on_a_sign():
    assert [each.box for each in await find("the bus", "BUS STOP")] == [RIGHT]
    assert (await find("the taxi", "TAXI\nRANK")).code == ABSENT


async def test_on_a_page_what_is_no_thing_may_be_a_label():
    assert [each.box for each in await find("the total", SCREEN)] == [(60, 60, 120, 80)]


@pytest.mark.parametrize("question", ["What colour is the bus?", "Is there a bus in the photo?"])
async def test_a_question_gives_its_thing_or_else_its_content_words(question):
    assert [each.box for each in await find(question, is_expression=False)] == [RIGHT]
