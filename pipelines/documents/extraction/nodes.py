"""What a schema asks for, as a tree."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Scalar = str | int | float | bool | None
LeafType = Literal["string", "number", "integer", "boolean"]

_JOINT = re.compile(r"[_\-\s.]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@dataclass(frozen=True, eq=False, kw_only=True)
class Named:
    path: tuple[str, ...] = ()  # the properties' names from the root. An array adds none.
    title: str = ""  # empty where it only respells the name, as pydantic's do
    description: str = ""
    is_required: bool = False
    is_nullable: bool = False

    @property
    def name(self) -> str:
        """In plain words: "due date", for dueDate."""
        return words_of(self.path[-1]) if self.path else ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Leaf(Named):
    type: LeafType = "string"
    format: str | None = None
    enum: tuple[Scalar, ...] = ()
    # Its own schema with no `$ref` and no null: for a grammar, and for its pattern and bounds.
    schema: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Group(Named):
    members: Mapping[str, "Node"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(Named):
    item: "Node"
    least: int = 0
    most: int | None = None


Node = Leaf | Group | Rows


def words_of(name: str) -> str:
    words = (word if word.isupper() else word.lower() for word in _JOINT.split(name) if word)
    return " ".join(words) or name


def step_to(key: str | int) -> str:
    """One step of a JSON Pointer."""
    return "/" + str(key).replace("~", "~0").replace("/", "~1")


def parts_of(node: Node) -> Iterator[Leaf | Rows]:
    """All that is looked for on its own. An array is one such part, whatever it holds."""
    if isinstance(node, Group):
        for member in node.members.values():
            yield from parts_of(member)
    else:
        yield node
