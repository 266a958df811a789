"""The closer look at the lines that an unsure answer was read from."""

import numpy as np
import pytest
from PIL import Image

from support.pictures import grain
from support.scripted import ScriptedEngine
from viscot.models.engine import Capability, Decoding, Delta, Message, Picture
from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, Sampler, Step, VisionModel, answer, ask
from viscot.pipelines.visual_cot.conversation import Conversation
from viscot.pipelines.visual_cot.layouts import layout_for

PAGE = grain(1600, 2400)
SMOLVLM = family_of({"model_type": "idefics3"})


def looking_at(row, column, tiles=1):
    weights = np.zeros((8 * tiles, 8), np.float32)
    weights[row, column] = 1
    return weights


def step(region, image=PAGE):
    return Step("attention", 0, Box(*region), Box(*region), image.crop(region))


def engine(crop=("3.00", 0.5), band=("9.00", 0.8)):
    """What it reads, and how surely, in the two tiles of PAGE's crop and in the one of a band."""

    def reading(call):
        tiles = sum(len(row) for picture in call.pictures for row in picture.tiles)
        return {0: ("draft", 0.1), 1: band}.get(tiles, crop)

    return ScriptedEngine(
        lambda call: reading(call)[0],
        family=SMOLVLM,
        capabilities=(Capability.IMAGES, Capability.ATTENTION, Capability.TILES, Capability.REGEX),
        attention=looking_at(1, 1),
        logprob=lambda call: np.log(reading(call)[1]),
    )


def band_in(steps, attention):
    conversation = Conversation.of([Message.user(Picture(PAGE), "Total?")])
    return layout_for(VisionModel.of(engine()), conversation, brief=True).band(steps, attention)


async def asked(engine, image=PAGE, **options):
    return await result_of(ask(VisionModel.of(engine), image, "Total?", Options(**options)), Answer)


def test_a_band_spans_the_crop_around_the_cell_that_was_read_in_its_second_tile():
    box, band = band_in([step((160, 1000, 1600, 1960))], looking_at(8 + 5, 2, tiles=2))
    assert box.pixels() == pytest.approx((1060, 1600, 1150, 1720), abs=1)
    assert (band.x0, band.x1, band.height) == (160, 1600, 384)
    assert band.holds(box)


def test_of_two_crops_the_band_is_in_the_one_that_was_read():
    low, high = step((0, 1500, 600, 2100)), step((0, 0, 600, 600))
    for row, read in (3, high), (8 + 3, low):  # their tiles are in reading order
        assert read.region.holds(band_in([low, high], looking_at(row, 3, 2))[1])


def test_a_band_leaves_out_blank_ends_but_is_never_narrower_than_high():
    page = Image.new("RGB", (1000, 1000), "white")
    for width, kept in (500, pytest.approx(550, abs=35)), (40, 400):
        page.paste("white", (0, 0, 1000, 1000))
        page.paste(grain(width, 60), (250, 400))
        band = band_in([step((0, 0, 1000, 1000), page)], looking_at(3, 2))[1]
        assert (band.width, band.height) == (kept, 400)
        assert band.holds(Box(250, 400, 250 + width, 460))


async def test_an_unsure_answer_is_read_again_from_its_band_as_one_tile():
    result = await asked(model := engine())
    crop, band = result.steps
    [picture] = model.calls[-1].pictures
    assert (result.text, result.confidence) == ("9.00", pytest.approx(0.8))
    assert (len(model.calls), picture.image, picture.tiles) == (3, PAGE, ((band.crop,),))
    assert (band.raw, crop.region.holds(band.region)) == ("3.00", True)
    assert band.crop.tobytes() == PAGE.crop(band.region).tobytes()


@pytest.mark.parametrize(
    ("crop", "band", "text"),
    [
        (("3.00", 0.85), ("9.00", 0.8), "3.00"),
        (("3.00", 0.5), ("", 1), "3.00"),
        (("3.00", 0.5), (".", 0.99), "3.00"),
        (("3.00", 0.5), ("9 " * 200, 0.99), "3.00"),
        (("3 " * 200, 0.99), ("9.00", 0.5), "9.00"),
    ],
)
async def test_the_surer_reading_is_kept_unless_it_is_empty_or_runs_on(crop, band, text):
    events = [e async for e in ask(VisionModel.of(engine(crop, band)), PAGE, "Total?", Options())]
    streamed = "".join(event.text for event in events if isinstance(event, Delta))
    assert (streamed, events[-1].text, events[-1].warnings) == (text, text, ())


@pytest.mark.parametrize("text", ["3.00", "3.00 with tax"])
async def test_a_sure_answer_is_not_read_again_even_if_the_caller_cuts_it_short(text):
    result = await asked(model := engine(crop=(text, 0.91)), decoding=Decoding(max_tokens=1))
    assert (result.text, len(result.steps), len(model.calls)) == ("3.00", 1, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"max_zooms": 1},
        {"brief": False},
        {"detail": "high"},
        {"box": Box(0, 0, 1500, 600)},
        {"sampler": Sampler(shape="square")},
        {"preset": "paper", "locator": "attention"},
        {"decoding": Decoding(json_schema={"type": "object"})},
    ],
)
async def test_there_is_no_band_where_the_crop_was_prescribed_or_the_reply_may_be_long(options):
    result = await asked(model := engine(), **options)
    assert (len(result.steps), model.calls[-1].decoding.attention) == (1, False)


async def test_an_image_that_is_a_band_already_is_read_once():
    assert len((await asked(engine(), grain(3000, 120))).steps) == 1


async def test_a_question_on_two_images_keeps_both_crops():
    turn = Message.user(Picture(PAGE), Picture(PAGE), "Which is dearer?")
    result = await result_of(answer(VisionModel.of(engine()), [turn], Options()), Answer)
    assert [each.image_index for each in result.steps] == [0, 1]
