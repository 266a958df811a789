"""How the text of a new step is chosen."""

import math

import pytest

from support.gaps import BREAD, FLOUR, STORY, codes, infill_calls, request, run, saying
from support.infilling import (
    scripted_models,
    visual,
)
from viscot.models.errors import EngineError
from viscot.pipelines.events import Notice
from viscot.pipelines.infilling import Step, infill


async def test_one_text_is_greedy_and_four_are_sampled_with_their_own_seeds():
    models = scripted_models()
    await run(models, depth=1)
    decodings = [call.decoding for call in infill_calls(models)]
    assert [decoding.temperature for decoding in decodings] == [0, 0.5, 0.5, 0.5, 0.5]
    assert len({decoding.seed for decoding in decodings}) == 5


async def test_the_text_with_the_highest_mean_cosine_to_its_neighbours_wins():
    models = saying("Cats nap.", "Flour became bread.", "Flour spilled everywhere.")
    step = (await run(models, depth=1, text_candidates=3)).steps[1]
    with_flour, with_bread = 1 / math.sqrt(3 * 3), 1 / math.sqrt(3 * 4)
    expected = [0, (with_flour + with_bread) / 2, with_flour / 2]
    assert [one.score for one in step.text_candidates] == pytest.approx(expected)
    assert step.text == "Flour became bread."


@pytest.mark.parametrize(("side", "winner"), [("texts", "Flour spilled."), ("images", "Red jam.")])
async def test_texts_are_compared_with_the_neighbours_texts_or_their_images(side, winner):
    ends = Step(FLOUR, visual("red")), Step(BREAD, visual("red"))
    result = await run(saying("Flour spilled.", "Red jam."), *ends, depth=1, compare_with=side)
    assert result.steps[1].text == winner


@pytest.mark.parametrize(
    "copy",
    ["we bought some flour!", "Flour bought we.", "Go home."],
    ids=["in words", "in meaning", "of a far step"],
)
async def test_a_near_copy_is_passed_over(copy):
    models = saying(copy, "Cats nap.", "Dogs bark.", "Birds sing.")
    result = await run(models, FLOUR, BREAD, "Go home.", depth=1, text_candidates=2)
    assert result.steps[1].text == "Cats nap."
    assert [one.rejected for one in result.steps[1].text_candidates] == [True, False]


async def test_a_step_is_not_rejected_for_resembling_an_exemplar():
    step = (await run(saying("Pull out the tube and find the leak."), depth=1)).steps[1]
    assert not any(one.rejected for one in step.text_candidates)


async def test_the_papers_plain_rule_keeps_the_copy():
    result = await run(saying("Cats nap.", FLOUR), depth=1, reject_copies=False)
    assert (result.steps[1].text, result.warnings) == (FLOUR, ())


async def test_two_gaps_of_one_round_do_not_get_the_same_text():
    models = saying("Cats nap.", "Cats nap.", "Dogs bark.")
    result = await run(models, *STORY[:3], depth=1, text_candidates=1)
    assert [step.text for step in result.steps[1::2]] == ["Cats nap.", "Dogs bark."]
    assert [one.temperature for one in result.steps[3].text_candidates] == [0, 0.5]


async def test_past_the_bound_on_redraws_the_least_similar_is_kept_with_a_warning():
    models = saying(FLOUR, "We bought white flour.", BREAD)
    events = [event async for event in infill(request(depth=1), models)]
    assert len(infill_calls(models)) == len(events[-1].steps[1].text_candidates) == 15
    assert events[-1].steps[1].text == "We bought white flour."
    assert [event.code for event in events if isinstance(event, Notice)] == ["near_copy"]
    assert codes(events[-1]) == ["near_copy"]


async def test_empty_replies_are_no_candidates_and_only_those_are_an_error():
    step = (await run(saying("", "Cats nap.", "..."), depth=1, text_candidates=3)).steps[1]
    assert [one.text for one in step.text_candidates] == ["Cats nap."]
    with pytest.raises(EngineError, match="wrote no step"):
        await run(saying(""))


async def test_a_text_that_breaks_off_is_no_candidate():
    endless = "We " + "mixed and " * 40 + "baked."
    step = (await run(saying(endless, "Cats nap."), depth=1, text_candidates=2)).steps[1]
    assert [one.text for one in step.text_candidates] == ["Cats nap."]
    with pytest.raises(EngineError, match="none that ends"):
        await run(saying(endless))
