"""What was found, in the schema's shape."""

from typing import Any

from .nodes import Group, Leaf, Node, step_to
from .results import Field, Found


def assemble(root: Node, found: Found, absent: float = 0.5) -> tuple[Any, dict[str, Field]]:
    """The data, and its fields by JSON Pointer. `absent` is the confidence of what is left out."""
    return _filled(root, found, "", Field(None, "not_found", absent))


def _filled(node: Node, found: Found, pointer: str, missing: Field) -> tuple[Any, dict[str, Field]]:
    fields: dict[str, Field] = {}

    def child(member: Node, within: Found, key: str | int) -> Any:
        data, own = _filled(member, within, pointer + step_to(key), missing)
        fields.update(own)
        return data

    if isinstance(node, Group):
        data = {name: child(member, found, name) for name, member in node.members.items()}
        is_absent = all(field.status == "not_found" for field in fields.values())
        return None if node.is_nullable and is_absent else data, fields
    part = found.get(node) or missing
    if isinstance(part, Field):
        return part.value if isinstance(node, Leaf) else [], {pointer: part}
    assert not isinstance(node, Leaf)
    return [child(node.item, item, index) for index, item in enumerate(part)], fields
