"""Close-ups as a model's own tiles, on vLLM, whose processor can only tile a whole image.

Each close-up goes in as an image of its own. Then the marks around them are rewritten.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vllm.multimodal.inputs import PlaceholderRange

from ..views import View
from .prompts import Prompter


def with_a_place_for_each_piece(
    ids: list[int], image_token: int, views: Sequence[View]
) -> list[int]:
    counts = (len(view.pieces) for view in views)
    return [each for each in ids for _ in range(next(counts) if each == image_token else 1)]


def relaid(prompt: Any, views: Sequence[View], prompter: Prompter) -> Any:
    """A rendered prompt, with the pieces of each tiled view marked as the model knows tiles."""
    old, places = prompt["prompt_token_ids"], iter(prompt["mm_placeholders"]["image"])
    ids, moved, end = [], [], 0
    for view in views:
        own = [next(places) for _ in view.pieces]
        ids += old[end : own[0].offset]
        start, end = len(ids), own[-1].offset + own[-1].length
        if not view.tiles:
            ids += old[own[0].offset : end]
            moved.append(replace(own[0], offset=start))
            continue
        ids += prompter.tile_layout(view)
        for place in own:
            offset = ids.index(prompter.image_token, start)
            moved.append(PlaceholderRange(offset, place.get_num_embeds()))
            start = offset + moved[-1].length
    return prompt | {"prompt_token_ids": ids + old[end:], "mm_placeholders": {"image": moved}}
