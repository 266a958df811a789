import pytest

from support.infilling import ColourEmbedder, WordEmbedder, visual
from viscot.pipelines.evaluation.infill.measures import measure
from viscot.pipelines.infilling import Step

GIVEN = [Step("buy flour"), Step("mix dough"), Step("eat bread")]
HIDDEN = Step("bake loaves", visual("red"))


async def test_the_measures_are_cosines_with_the_hidden_step_the_neighbours_and_the_likest():
    filling = await measure(WordEmbedder(), Step("bake dough"), HIDDEN, GIVEN, gap=2)
    assert (filling.nearness, filling.consistency, filling.novelty) == pytest.approx(
        (0.5, 0.25, 0.5)
    )
    assert (filling.is_copy, filling.image_nearness) == (False, None)


@pytest.mark.parametrize("text", ["Buy flour now.", "flour buy"])
async def test_a_copy_of_any_given_step_counts_in_words_or_in_meaning(text):
    assert (await measure(WordEmbedder(), Step(text), HIDDEN, GIVEN, gap=2)).is_copy


async def test_a_scorer_with_eyes_compares_the_images():
    filling = await measure(ColourEmbedder(), Step("x", visual((9, 9, 0))), HIDDEN, GIVEN, gap=1)
    assert filling.image_nearness == pytest.approx(0.5**0.5)
