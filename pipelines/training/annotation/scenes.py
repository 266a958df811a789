"""The box of the objects that a question is about, from the image's scene graph."""

import re
from collections.abc import Sequence

from ...boxes import Box
from ...datasets import Draft, Operation, Thing
from ...pages.words import spaced
from .records import Doubt

_IDS = re.compile(r"\s*\(([^()]*)\)\s*$")  # "desk,to the left of,s (12,34)"; (-) if there is none


def box_of_objects(draft: Draft) -> Box | Doubt:
    if not draft.scene:
        return Doubt("no_object", "The data holds no scene graph for this image.")
    if draft.program:
        ids = _last_objects(draft.program)
        if boxes := [thing.box for thing in draft.scene if thing.id in ids]:
            return Box.union(boxes)
        return Doubt("no_object", "The question's program ends at no object of the scene.")
    things = named_in(draft.answers[0], draft.scene) or named_in(draft.text, draft.scene)
    if not things:
        return Doubt("no_object", "Neither answer nor question names an object of the scene.")
    if len(things) > 1:
        return Doubt("ambiguous", f"It may be about any of {len(things)} objects.")
    return things[0].box


def named_in(text: str, scene: Sequence[Thing]) -> list[Thing]:
    words = spaced(text)
    return [thing for thing in scene if (name := spaced(thing.name)).strip() and name in words]


def ids_in(operation: Operation) -> set[str]:
    found = _IDS.search(operation.argument)
    return {each.strip() for each in found[1].split(",")} if found else set()


def without_ids(operation: Operation) -> str:
    return f"{operation.name}: {_IDS.sub('', operation.argument)}"


def _last_objects(program: Sequence[Operation]) -> set[str]:
    """Of "the desk to the left of the woman", the desk. Of a comparison, both sides."""
    reached: dict[int, set[str]] = {}
    for index, step in enumerate(program):
        earlier = {each for before in step.dependencies for each in reached.get(before, ())}
        reached[index] = (ids_in(step) - {"-"}) or earlier
    return reached[len(program) - 1]
