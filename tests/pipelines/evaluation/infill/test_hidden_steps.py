from viscot.pipelines.datasets import Story, StoryStep
from viscot.pipelines.evaluation.infill.hidden_steps import hide


def story(name, length=8):
    steps = tuple(StoryStep(f"{name}{n}") for n in range(length))
    return Story(id=name, file="stories.jsonl", line=1, steps=steps)


STORIES = [story(name) for name in "abcde"]


def places(hidden):
    return [(each.story.id, each.index) for each in hidden]


def test_the_seed_and_the_story_alone_decide_which_step_is_hidden():
    first = hide(STORIES, 1, None, seed=0)
    assert first == hide(STORIES, 1, None, seed=0)
    assert places(first)[2:] == places(hide(STORIES[2:], 1, None, seed=0))
    assert places(first) != places(hide(STORIES, 1, None, seed=1))


def test_only_inner_steps_are_hidden_and_each_once():
    hidden = hide([story("a", 5), story("b", 2)], 9, None, seed=0)
    assert places(hidden) == [("a", 1), ("a", 2), ("a", 3)]


def test_a_limit_is_spread_over_the_stories():
    assert [each.story.id for each in hide(STORIES, 3, 6, seed=0)] == list("aabcde")


def test_the_baselines_are_a_neighbour_and_a_step_of_another_story():
    for each in hide(STORIES, 6, None, seed=0):
        assert each.neighbour in (each.story.steps[each.index + by] for by in (-1, 1))
        assert each.stranger not in (None, *each.story.steps)
    assert hide(STORIES[:1], 1, None, seed=0)[0].stranger is None
