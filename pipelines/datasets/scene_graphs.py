"""Scene graphs and question programs, in GQA's layout."""

from typing import Any

from pydantic import NonNegativeFloat, PositiveInt, field_validator

from ..boxes import Box
from .fields import Fields, Text, scale
from .records import Operation, Thing
from .rows import tidy


class _Relation(Fields):
    name: Text
    object: str


class _Object(Fields):
    name: Text
    x: float
    y: float
    w: NonNegativeFloat
    h: NonNegativeFloat
    attributes: list[Text] = []
    relations: list[_Relation] = []

    @field_validator("relations", mode="before")
    @classmethod
    def _listed(cls, relations: Any) -> Any:
        """GQA's files have a list, and its documentation a map from ids."""
        return list(relations.values()) if isinstance(relations, dict) else relations


class SceneGraph(Fields):
    objects: dict[str, _Object]
    width: PositiveInt | None = None
    height: PositiveInt | None = None

    @field_validator("objects", mode="before")
    @classmethod
    def _by_id(cls, objects: Any) -> Any:
        if not isinstance(objects, dict | list):
            return objects
        pairs = objects.items() if isinstance(objects, dict) else enumerate(objects)
        tidied = {key: tidy(each) if isinstance(each, dict) else {} for key, each in pairs}
        return {str(each.get("id", key)): each for key, each in tidied.items()}

    def things(self, size: tuple[int, int]) -> tuple[Thing, ...]:
        """In pixels of an image of that size. An object that lies outside it is left out."""
        x, y = scale(self.width, self.height, size)
        things = (
            Thing(
                key,
                each.name,
                Box(each.x * x, each.y * y, (each.x + each.w) * x, (each.y + each.h) * y),
                tuple(each.attributes),
                tuple((relation.name, relation.object) for relation in each.relations),
            )
            for key, each in self.objects.items()
        )
        return tuple(thing for thing in things if thing.box.clipped(size).area)


class Step(Fields):
    operation: Text
    argument: Text = ""
    dependencies: list[int] = []

    def record(self) -> Operation:
        return Operation(self.operation, self.argument, tuple(self.dependencies))
