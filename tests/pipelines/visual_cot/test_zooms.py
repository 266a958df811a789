from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from support.pictures import grain, noise
from support.scripted import ScriptedEngine
from viscot.models.engine import Capability, Delta, Message, Picture
from viscot.models.errors import InputError
from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, Sampler, Step, VisionModel, answer, ask
from viscot.pipelines.visual_cot.focus import is_same_place
from viscot.pipelines.visual_cot.layouts.tiles import tiles_of
from viscot.pipelines.visual_cot.probe import Calibration

PAGE, STRIP = grain(1600, 2400), grain(500, 1500)
SMOLVLM = family_of({"model_type": "idefics3"})
EMBEDDED = (Capability.IMAGES, Capability.ATTENTION, Capability.TILES)
SURE, UNSURE = -0.01, -1.0


def tiles_in(call):
    return [[tile.size for tile in row] for row in call.pictures[0].tiles]


def engine(peaks=((1, 1, 1.0),), logprob=lambda call: UNSURE, capabilities=EMBEDDED):
    """It answers with the number of tiles that it was shown."""
    weights = np.zeros((8, 8))
    for row, column, weight in peaks:
        weights[row, column] = weight
    return ScriptedEngine(
        lambda call: f"saw {sum(map(len, tiles_in(call)))}",
        family=SMOLVLM,
        capabilities=capabilities,
        attention=weights,
        logprob=logprob,
    )


async def asked(engine, image=PAGE, **options):
    return await result_of(ask(VisionModel.of(engine), image, "Total?", Options(**options)), Answer)


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("image", "tiles"), [(PAGE, [[(720, 960), (720, 960)]]), (STRIP, [[(500, 600)]])]
)
async def test_the_crop_is_shown_as_the_models_own_tiles(image, tiles):
    [step] = (await asked(model := engine(), image, max_zooms=1)).steps
    [picture] = model.calls[-1].pictures
    assert (picture.image, tiles_in(model.calls[-1])) == (image, tiles)
    shown = np.hstack([np.asarray(tile) for tile in picture.tiles[0]])
    assert shown.tobytes() == image.crop(step.region).tobytes()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, (1200, 512)),
        ({"sampler": Sampler(shape="square")}, (1000, 1000)),
        ({"sampler": Sampler(min_size=1100)}, (1100, 1100)),
        ({"sampler": Sampler(expand=False, shape="fitted")}, (1200, 60)),
        ({"preset": "paper"}, (1000, 1000)),
    ],
)
async def test_a_region_follows_its_box_unless_the_papers_square_is_asked_for(options, size):
    [step] = (await asked(engine(), box=Box(300, 1000, 1300, 1050), **options)).steps
    assert step.crop.size == size


async def test_auto_skips_the_zoom_when_the_first_look_is_sure():
    sure = engine(logprob=lambda call: SURE)
    result = await asked(sure)
    assert (result.text, result.steps, codes(result)) == ("saw 0", (), ["zoom_skipped"])
    assert len((await asked(sure, locator="attention")).steps) == 1


async def test_auto_skips_the_zoom_when_the_image_has_no_more_pixels():
    result = await asked(model := engine(), noise(512, 300))
    assert (len(model.calls), result.steps, codes(result)) == (1, (), ["zoom_skipped"])


async def test_a_model_that_writes_boxes_is_asked_for_one_only_if_its_first_look_is_unsure():
    async def calls(logprob):
        qwen = family_of({"model_type": "qwen3_vl"})
        model = ScriptedEngine(lambda call: "9", family=qwen, logprob=lambda call: logprob)
        await asked(model)
        return ["bbox" in call.text for call in model.calls]

    assert await calls(SURE) == [False, False]
    assert await calls(UNSURE) == [False, True, False]


async def test_two_equal_peaks_are_both_shown_in_reading_order():
    peaks = ((7, 4, 1.0), (0, 4, 0.9))
    low, high = (await asked(model := engine(peaks), STRIP, max_zooms=2)).steps
    shown = [tile.tobytes() for [tile] in model.calls[-1].pictures[0].tiles]
    assert shown == [high.crop.tobytes(), low.crop.tobytes()]
    assert len((await asked(engine(peaks), STRIP, max_zooms=1)).steps) == 1


async def test_an_unsure_answer_looks_closer_and_then_elsewhere_but_never_twice_at_one_place():
    steps = (await asked(engine(), max_zooms=16)).steps
    first, closer, *rest = (step.region for step in steps)
    assert first.holds(closer)
    assert any(not first.intersection(region).area for region in rest)
    assert 3 < len(steps) < 16
    assert not any(is_same_place(a.region, b.region) for a in steps for b in steps if a is not b)


async def test_zooming_ends_with_a_sure_answer_and_only_that_one_is_streamed():
    model = engine(logprob=lambda call: SURE if len(tiles_in(call)) == 2 else UNSURE)
    events = [e async for e in ask(VisionModel.of(model), STRIP, "Total?", Options(max_zooms=9))]
    assert [type(event) for event in events] == [Step, Step, Step, Delta, Delta, Answer]
    assert "".join(event.text for event in events[3:5]) == events[-1].text == "saw 2"
    assert events[-1].usage.completion_tokens == 2 * len(model.calls)


async def test_when_no_further_crop_fits_the_context_the_last_answer_stands():
    def script(call):
        if len(tiles_in(call)) > 1:
            raise InputError("The context is full.")
        return "9.00"

    (model := engine()).script = script
    result = await asked(model, STRIP, max_zooms=3)
    assert (result.text, len(result.steps)) == ("9.00", 2)  # the crop and its band


async def test_rivals_whose_regions_are_one_place_are_shown_once():
    peaks = ((7, 4, 1.0), (0, 4, 0.9))
    assert len((await asked(engine(peaks), STRIP, sampler=Sampler(min_size=2000))).steps) == 1


@pytest.mark.parametrize(("crops", "grid"), [(2, (3, 1)), (5, (5, 2)), (16, (6, 6))])
def test_many_crops_make_a_whole_grid_that_the_model_has_marks_for(crops, grid):
    rows = tiles_of([noise(9, 9), *[noise(40, 9)] * (crops - 1)], replace(SMOLVLM, tile=9))
    assert (len(rows), *{len(row) for row in rows}) == grid


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"box": Box(0, 0, 9, 9)}])
async def test_the_papers_method_and_a_callers_box_zoom_once(options):
    model = ScriptedEngine(logprob=lambda call: UNSURE)
    assert len((await asked(model, max_zooms=4, **options)).steps) == 1


async def test_search_takes_the_part_that_the_model_reads_most_surely():
    page = Image.new("RGB", (1600, 2400))
    page.paste("white", (1500, 2300, 1600, 2400))

    def logprob(call):
        seen = call.pictures[0].image
        return -0.3 if seen is not page and seen.getbbox() else UNSURE

    model = engine(logprob=logprob, capabilities=[Capability.IMAGES])
    [step] = (await asked(model, page)).steps
    assert (step.locator, step.region) == ("search", (160, 1440, 1600, 2400))


async def test_search_without_log_probabilities_answers_in_one_pass_and_says_why():
    class Mute(ScriptedEngine):
        async def generate(self, messages, decoding):
            async for output in super().generate(messages, decoding):
                yield replace(output, tokens=())

    result = await asked(Mute(family=SMOLVLM))
    assert (result.text, result.steps, codes(result)) == ("9.00", (), ["no_locator"])


async def test_a_calibration_chooses_the_heads_and_learned_needs_its_probe():
    model = replace(VisionModel.of(engine()), calibration=Calibration(heads=((3, 1),)))
    await result_of(ask(model, PAGE, "Total?", Options()), Answer)
    assert model.engine.calls[0].decoding.heads == ((3, 1),)
    with pytest.raises(InputError, match="A `calibrate` job fits one"):
        await asked(engine(), locator="learned")


async def test_a_sure_chat_still_zooms_and_a_follow_up_leaves_the_earlier_turns_alone():
    turns = [Message.user(Picture(STRIP), "Total?"), Message.assistant("9"), Message.user("Tax?")]
    model = engine(logprob=lambda call: SURE)
    await result_of(answer(VisionModel.of(model), turns, Options(brief=False)), Answer)
    first, _, last = model.calls[-1].messages
    assert [(p.image, len(p.tiles)) for p in (*first.pictures, *last.pictures)] == [
        (STRIP, 0),
        (STRIP, 1),
    ]
