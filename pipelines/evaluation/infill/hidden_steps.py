"""Which steps are hidden, and what the two baselines without a model put in their place."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from ...datasets import Story, StoryStep
from ..seeds import seed_for


@dataclass(frozen=True)
class Hidden:
    story: Story
    index: int  # of the hidden step, which has a neighbour on each side
    stranger: StoryStep | None  # the baseline `random`: a step of another story
    neighbour: StoryStep  # the baseline `copy`


def hide(stories: Sequence[Story], per_story: int, limit: int | None, seed: int) -> list[Hidden]:
    """Every story's first draw comes before any story's second, so `limit` spreads over them."""
    drawn = [
        [(number, index) for index in _draw(story, seed)[:per_story]]
        for number, story in enumerate(stories)
    ]
    in_turn = (place for row in zip_longest(*drawn) for place in row if place)
    told = [number for number, story in enumerate(stories) if any(s.text for s in story.steps)]
    chosen = sorted(islice(in_turn, limit))
    return [_hidden(stories, told, number, index, seed) for number, index in chosen]


def _draw(story: Story, seed: int) -> list[int]:
    """The steps that have a text, and one on each side, in an order of the story's own."""
    texts = [step.text for step in story.steps]
    inner = [index for index in range(1, len(texts) - 1) if all(texts[index - 1 : index + 2])]
    return random.Random(seed_for(seed, story.id)).sample(inner, len(inner))


def _hidden(
    stories: Sequence[Story], told: Sequence[int], number: int, index: int, seed: int
) -> Hidden:
    story = stories[number]
    draw = random.Random(seed_for(seed, story.id, index))
    neighbour = story.steps[index + draw.choice((-1, 1))]
    others = [other for other in draw.sample(told, min(2, len(told))) if other != number]
    steps = [step for other in others[:1] for step in stories[other].steps if step.text]
    return Hidden(story, index, draw.choice(steps) if steps else None, neighbour)
