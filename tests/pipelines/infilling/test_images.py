"""How the image of a new step is drawn or retrieved."""

import math
from dataclasses import replace

import pytest

from support.gaps import BREAD, FLOUR, codes, run
from support.infilling import (
    COLOURS,
    ColourIllustrator,
    WordEmbedder,
    scripted_models,
    visual,
    writing,
)
from support.scripted import ScriptedEngine
from viscot.models.errors import EngineError
from viscot.pipelines.infilling import Step


async def test_a_step_without_an_image_gets_the_best_of_four_and_one_without_text_its_caption():
    models = scripted_models()
    drawn, captioned = (await run(models, "Red.", Step(" ", visual("blue")), depth=0)).steps
    [briefs] = models.illustrator.batches
    colours = [ColourIllustrator.image(brief.seed).getpixel((0, 0)) for brief in briefs]
    redness = [colour[0] / math.hypot(*colour) for colour in colours]
    assert [brief.prompt for brief in briefs] == ["Red."] * 4
    assert [one.score for one in drawn.image_candidates] == pytest.approx(redness)
    assert drawn.visual.image.getpixel((0, 0)) == colours[redness.index(max(redness))]
    assert (captioned.text, captioned.visual) == ("A blue picture.", visual("blue"))


async def test_images_can_start_from_a_blend_of_their_neighbours():
    models = scripted_models()
    ends = Step(FLOUR, visual((200, 0, 0))), Step(BREAD, visual((0, 0, 100)))
    await run(models, *ends, depth=1, from_neighbours=True, strength=0.4)
    [briefs] = models.illustrator.batches
    assert {(one.start.getpixel((0, 0)), one.strength) for one in briefs} == {((100, 0, 50), 0.4)}


async def test_a_withheld_image_is_never_chosen():
    unsafe = iter([True, False, True, True, *[True] * 4])
    models = scripted_models(illustrator=ColourIllustrator(lambda brief: next(unsafe)))
    result = await run(models, depth=0)
    first, last = result.steps
    assert first.visual == first.image_candidates[1].visual is not None
    assert (last.visual, [one.score for one in last.image_candidates]) == (None, [None] * 4)
    assert codes(result) == ["image_withheld"] * 2


@pytest.mark.parametrize("embedder", [None, WordEmbedder()], ids=["by pixels", "by captions"])
async def test_retrieval_picks_the_best_image_that_is_not_yet_shown(embedder):
    models = scripted_models(lambda call: "Red red sky on green.", embedder=embedder)
    ends = Step(FLOUR, visual("red")), Step(BREAD, visual("red"))
    options = {
        "pool": [visual(colour) for colour in ("blue", "red", "green")],
        "images": "retrieve",
    }
    step = (await run(models, *ends, depth=1, **options)).steps[1]
    assert (step.pool_index, step.visual, step.caption) == (2, visual("green"), "A green picture.")
    assert [one.pool_index for one in step.image_candidates] == [2, 0]
    assert len(models.captioner.calls) == (3 if embedder else 2)
    assert models.illustrator.batches == []
    plain = await run(models, *ends, depth=1, reject_copies=False, **options)
    assert plain.steps[1].pool_index == 1


async def test_an_earlier_step_does_not_take_the_image_that_fits_a_later_one_better():
    pool = [visual("red"), visual("green")]
    result = await run(
        scripted_models(), "A red door.", "Red.", depth=0, images="retrieve", pool=pool
    )
    assert [step.pool_index for step in result.steps] == [1, 0]


async def test_a_pool_that_runs_out_is_used_again_with_a_warning():
    result = await run(scripted_models(), images="retrieve", pool=[visual("red")])
    assert {step.pool_index for step in result.steps} == {0}
    assert codes(result) == ["pool_reused"]


def blind_to_red(embedder):
    captioner = ScriptedEngine(lambda call: writing()(call).replace("A red picture.", ""))
    return replace(scripted_models(embedder=embedder), captioner=captioner)


async def test_a_pool_image_without_a_caption_is_passed_over_and_named():
    models, options = blind_to_red(WordEmbedder()), {"depth": 0, "images": "retrieve"}
    result = await run(models, "Red.", "Blue.", pool=map(visual, COLOURS), **options)
    assert [step.pool_index for step in result.steps] == [1, 2]
    assert codes(result) == ["no_caption"] and "pool.0" in result.warnings[0].message
    with pytest.raises(EngineError, match="any image of the pool"):
        await run(models, pool=[visual("red")], **options)


async def test_a_step_needs_its_caption_only_where_it_has_no_text():
    models = blind_to_red(None)
    result = await run(
        models, "Red.", "Blue.", depth=0, images="retrieve", pool=map(visual, COLOURS)
    )
    assert (result.steps[0].pool_index, result.steps[0].caption) == (0, None)
    assert codes(result) == ["no_caption"]
    with pytest.raises(EngineError, match="position 1, which has no text"):
        await run(models, FLOUR, Step("", visual("red")), images="none")


async def test_texts_alone_need_no_captioner_and_no_illustrator():
    models = replace(scripted_models(), captioner=None, illustrator=None)
    result = await run(models, images="none")
    assert [(step.visual, step.caption) for step in result.steps] == [(None, None)] * 5
