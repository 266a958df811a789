from PIL import Image

from support.scripted import ScriptedEngine, box_then
from viscot.models.engine import Message, Picture
from viscot.pipelines.visual_cot import Options, VisionModel
from viscot.pipelines.visual_cot.conversation import Conversation
from viscot.pipelines.visual_cot.locators import GENERATE
from viscot.pipelines.visual_cot.locators.base import Query
from viscot.pipelines.visual_cot.run import Run

FIRST, SECOND = "[0.125, 0.125, 0.250, 0.250]", "[0.500, 0.500, 0.750, 0.750]"


async def find(reply, **options):
    run = Run(VisionModel.of(ScriptedEngine(box_then("", reply))), Options(**options))
    turn = Message.user(Picture(Image.new("RGB", (800, 800))), "Which is cheaper?")
    return await GENERATE.find(run, Query(Conversation.of([turn])))


async def test_each_box_of_a_list_is_a_place_with_its_own_words():
    found = await find(f"[{FIRST}, {SECOND}]")
    assert [(each.box, each.raw, each.weight) for each in found] == [
        ((100, 100, 200, 200), FIRST, 1),
        ((400, 400, 600, 600), SECOND, 1),
    ]


async def test_the_steps_that_led_to_a_list_go_with_its_first_box():
    found = await find(f"Find both tags.\n{FIRST}, {SECOND}", reasoning=True)
    assert [(each.thought, each.raw) for each in found] == [
        ("Find both tags.", f"Find both tags.\n{FIRST}"),
        (None, SECOND),
    ]


async def test_the_papers_method_takes_one_box():
    [found] = await find(f"{FIRST}, {SECOND}", preset="paper")
    assert found.box == (100, 100, 200, 200)
