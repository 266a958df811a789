"""A schema's leaves and arrays, each under a name that no other column can have."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .....pipelines.documents.extraction.nodes import Group, Leaf, Node, Rows, step_to
from ....schemas.answer import FieldBody
from ...cells import text_cell

OWN = ("file", "needs_check", "error", "warnings")  # the first table's, beside the schema's
SURELY_ABSENT = 0.9  # as sure as `verified` has to be

_PLAIN = re.compile(r"""(?![\s'])[^.:"\[\]]+(?<!\s)""")


@dataclass(frozen=True)
class Place:
    """One value in a file's data."""

    value: Any
    fields: Mapping[str, FieldBody]
    pointer: str = ""

    @property
    def field(self) -> FieldBody | None:
        return self.fields.get(self.pointer)

    def at(self, keys: Sequence[str]) -> "Place":
        value, pointer = self.value, self.pointer
        for key in keys:
            value = value and value.get(key)  # a whole object may be null
            pointer += step_to(key)
        return Place(value, self.fields, pointer)

    def items(self) -> Iterator["Place"]:
        for index, item in enumerate(self.value or ()):
            yield Place(item, self.fields, self.pointer + step_to(index))


@dataclass(frozen=True)
class Column:
    name: str  # such as vendor.name, or items[].amount
    keys: tuple[str, ...]  # from the root, or from an item of the array that holds it
    node: Leaf | Rows
    is_needed: bool  # the schema allows no null for it, nor for an object around it
    inner: tuple["Column", ...] = ()  # of an array's items

    def is_doubtful(self, row: Place) -> bool:
        place = row.at(self.keys)
        if not (field := place.field):
            return any(each.is_doubtful(item) for item in place.items() for each in self.inner)
        if field.status == "not_found":
            is_missed = self.is_needed and isinstance(self.node, Leaf)
            return is_missed or field.confidence < SURELY_ABSENT
        return field.status != "verified"


def columns_of(
    node: Node, name: str = "", keys: tuple[str, ...] = (), is_needed: bool = True
) -> Iterator[Column]:
    is_needed = is_needed and not node.is_nullable
    match node:
        case Group():
            for key, member in node.members.items():
                is_own = not name and key.casefold() in OWN and not isinstance(member, Group)
                step = key if _is_plain(key) and not is_own else json.dumps(key, ensure_ascii=False)
                joined = f"{name}.{step}" if name else step
                yield from columns_of(
                    member, joined, (*keys, key), is_needed and member.is_required
                )
        case Rows():
            yield Column(name, keys, node, is_needed, tuple(columns_of(node.item, f"{name}[]")))
        case Leaf():
            yield Column(name or "value", keys, node, is_needed)


def _is_plain(key: str) -> bool:
    """Any other name is quoted: it could pass for a path, for one of ours, or for a formula."""
    return bool(_PLAIN.fullmatch(key)) and key.isprintable() and text_cell(key) == key
