import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.observant import SHARP, ObservantEngine, marks
from support.pictures import noise
from support.tiny_families import write_tiny_model
from viscot.models.engine import Message, Picture
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.errors import EngineUnavailable, InputError
from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import Question
from viscot.pipelines.training.calibration.contest import calibrate
from viscot.pipelines.training.calibration.measures import Placed, hits
from viscot.pipelines.training.calibration.probe_fit import fit_probe
from viscot.pipelines.training.calibration.sightings import sight
from viscot.pipelines.visual_cot import Options, VisionModel, locate
from viscot.pipelines.visual_cot.probe import Calibration


async def seen(model, image, text, box, folder):
    question = Question(id="", source="", file="", line=0, image=Path(), text=text, box=Box(*box))
    original = hashlib.sha256(image.tobytes()).hexdigest()
    return await sight(model, question, image, original, folder / str(len(list(folder.iterdir()))))


async def sightings_of(model, seeds, folder):
    return [
        await seen(model, image, f"What is {colour}?", box, folder)
        for image, boxes in map(marks, seeds)
        for colour, box in boxes.items()
    ]


async def step_of(model, calibration, image, text):
    messages = [Message.user(Picture(image), text)]
    return (await locate(replace(model, calibration=calibration), messages, Options())).step


async def test_a_few_boxes_find_the_head_that_locates(tmp_path):
    model = VisionModel.of(ObservantEngine(sharp=[SHARP]))
    outcome = calibrate(model, await sightings_of(model, range(8), tmp_path))

    assert (outcome.winner, outcome.calibration.probe) == ("attention", None)
    assert outcome.calibration.heads[0] == SHARP
    assert outcome.held_out["attention"].hit_rate > 0.9 > 0.3 > outcome.position_only.hit_rate
    image, boxes = marks(99)
    step = await step_of(model, outcome.calibration, image, "And the blue one?")
    assert hits(step.box, Placed(Box(*boxes["blue"]), image.size))


async def test_the_probe_learns_what_each_question_asks_for_and_survives_saving(tmp_path):
    model = VisionModel.of(ObservantEngine())
    outcome = calibrate(model, await sightings_of(model, range(40), tmp_path))
    outcome.calibration.save(tmp_path / "model")

    learned = outcome.held_out["learned"]
    assert (outcome.winner, learned.n) == ("learned", 80)
    assert min(learned.hit_rate, learned.variety) > 0.85
    image, boxes = marks(99)
    for colour, box in boxes.items():
        step = await step_of(model, Calibration.load(tmp_path / "model"), image, f"Find {colour}.")
        assert (step.locator, hits(step.box, Placed(Box(*box), image.size))) == ("learned", True)


async def test_the_familys_heads_stay_where_no_others_do_better(tmp_path):
    model = VisionModel.of(ObservantEngine(sharp=[(2, head) for head in range(4)]))
    outcome = calibrate(model, await sightings_of(model, range(5), tmp_path))
    assert (outcome.winner, outcome.calibration) == (
        "uncalibrated",
        Calibration(locator="attention"),
    )


async def test_a_model_that_writes_better_boxes_goes_on_writing_them(tmp_path):
    def write(call):
        image, colour = call.pictures[0].image, "red" if "red" in call.text else "blue"
        box = next(boxes[colour] for each, boxes in map(marks, range(5)) if each == image)
        return str([edge / 800 for edge in box])

    model = VisionModel.of(ObservantEngine(write, family="llava"))
    outcome = calibrate(model, await sightings_of(model, range(5), tmp_path))
    assert (outcome.calibration.locator, outcome.held_out["generate"].box_accuracy) == (
        "generate",
        1,
    )


async def test_boxes_that_can_only_be_memorised_earn_no_held_out_score(tmp_path):
    model = VisionModel.of(ObservantEngine())
    sightings = await sightings_of(model, range(12), tmp_path)
    others = sightings[2:] + sightings[:2]
    wrong = [
        replace(each, truth=other.truth) for each, other in zip(sightings, others, strict=True)
    ]
    assert calibrate(model, wrong * 6).held_out["learned"].hit_rate < 0.25


async def test_given_held_out_images_are_the_only_ones_scored(tmp_path):
    model = VisionModel.of(ObservantEngine(sharp=[SHARP]))
    sightings = await sightings_of(model, range(6), tmp_path)
    outcome = calibrate(model, sightings[:8], sightings[8:])
    assert outcome.held_out["attention"].n == outcome.position_only.n == 4


async def test_copies_of_one_image_leave_nothing_to_hold_out(tmp_path):
    model = VisionModel.of(ObservantEngine())
    with pytest.raises(InputError, match="there are 10 on 1"):
        calibrate(model, await sightings_of(model, [0] * 5, tmp_path))


async def test_a_box_is_placed_on_the_padded_square_that_the_model_sees(tmp_path):
    model = VisionModel.of(ObservantEngine(family="llava"))
    sighting = await seen(model, noise(400, 200), "What?", [0, 0, 150, 100], tmp_path)
    assert sighting.overlaps(4, 4).tolist() == [[0] * 4, [1, 0.5, 0, 0], [0] * 4, [0] * 4]


async def test_a_real_architecture_whose_grids_differ_is_served_as_it_was_fitted(tmp_path):
    write_tiny_model("qwen2-vl", folder := tmp_path / "checkpoint")
    engine = load_engine(EngineSpec(folder, str(folder), "transformers", "cpu"))
    model = replace(VisionModel.of(engine), writes_boxes=False)
    images = [noise(224 + 28 * n, 336 - 28 * n, seed=n) for n in range(5)]
    corner = [Placed(Box(0.8, 0, 1, 0.2), (1, 1)).on(image.size) for image in images]
    sightings = [await seen(model, images[n], "What?", corner[n], tmp_path) for n in range(5)]

    probe = fit_probe(sightings)
    step = await step_of(model, Calibration((), probe, "learned"), images[0], "What?")

    weights = probe.weigh(sightings[0].draft())
    assert (weights.shape, weights.sum()) == ((12, 8), pytest.approx(1))
    assert np.sum(weights[:3, -2:]) > 0.5  # on 6 of the 96 cells
    assert hits(step.box, Placed(corner[0], images[0].size))
    await engine.close()


def test_a_folder_without_a_calibration_has_the_empty_one(tmp_path):
    assert Calibration.load(tmp_path) == Calibration()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"format": 2}', "in format 2"),
        ("{", "can't be read"),
        ('{"format": 1, "probe": true}', "probe.safetensors"),
    ],
)
def test_a_calibration_that_cannot_be_read_is_never_taken_for_none(tmp_path, text, reason):
    (tmp_path / "calibration.json").write_text(text)
    with pytest.raises(EngineUnavailable, match=reason):
        Calibration.load(tmp_path)
