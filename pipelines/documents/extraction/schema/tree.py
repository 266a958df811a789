"""The walk from a schema's root to its leaves."""

from collections.abc import Mapping
from typing import Any

from .....models.errors import InputError
from ..nodes import Group, Leaf, LeafType, Node, Rows
from .flattening import EXAMPLE, NUMBER_BOUNDS, TEXT_BOUNDS, Flat, Flattener, Spot, refuse_unserved

MAX_LEAVES = 500  # those of an array's item count once
MAX_DEPTH = 20  # of objects and arrays

_LEAF_TYPES: dict[type, LeafType] = {
    str: "string",
    float: "number",
    int: "integer",
    bool: "boolean",
}
_SYNONYMS = {"datetime": "date-time", "idn-email": "email", "url": "uri", "iri": "uri"}
# A grammar refuses a format that it doesn't know, where JSON Schema lets it pass.
_STANDARD_FORMATS = "date", "time", "date-time", "email", "uri"
_SHAPING = {"type", "properties", "$ref", "allOf", "anyOf", "oneOf", "enum", "const"}


def parse(schema: Mapping[str, Any]) -> Node:
    """Raises an `InputError` that says what can't be served, and where it stands."""
    root, items = Spot(schema, "#"), schema.get("items")
    if not _SHAPING & schema.keys() and not (isinstance(items, Mapping) and _SHAPING & {*items}):
        refuse_unserved(root)
        raise InputError(
            "The schema has no `type` or `properties`. Give a JSON Schema itself, not an example "
            f"of the data, a list of fields or a wrapper: {EXAMPLE}.",
            param="schema",
        )
    return _Walk(Flattener(schema)).node(root, (), True, (), False)


class _Walk:
    def __init__(self, flattener: Flattener) -> None:
        self._flattener = flattener
        self._leaves = 0

    def node(
        self,
        spot: Spot,
        path: tuple[str, ...],
        is_required: bool,
        above: tuple[str, ...],
        is_in_array: bool,
    ) -> Node:
        if spot.where in above:
            raise spot.refusal("$ref", "It is recursive. Write out the levels that you need")
        if len(above) > MAX_DEPTH:
            raise spot.refusal("properties", f"Fields may be nested {MAX_DEPTH} deep at most")
        above = *above, spot.where
        flat = self._flattener.flat(spot)
        kind = _type_of(flat, spot)
        name = _letters(path[-1]) if path else None
        named: dict[str, Any] = {
            "path": path,
            "title": next((title for title in flat.titles if _letters(title) != name), ""),
            "description": flat.description,
            "is_required": is_required,
            "is_nullable": flat.is_nullable,
        }
        if kind == "object":
            if not flat.properties:
                raise spot.refusal("type", "An object needs `properties`, to name its fields")
            members = {
                key: self.node(member, (*path, key), key in flat.required, above, is_in_array)
                for key, member in flat.properties.items()
            }
            return Group(members=members, **named)
        if kind == "array":
            if is_in_array:
                why = "It is an array inside an array's item, or recursive. Move it to the top"
                raise spot.refusal("items", why)
            item = self.node(
                flat.items or Spot(True, spot.where + "/items"), path, True, above, True
            )
            most = min((int(n) for key, n in flat.bounds if key == "maxItems"), default=None)
            least = max((int(n) for key, n in flat.bounds if key == "minItems"), default=0)
            return Rows(item=item, least=least, most=most, **named)
        self._leaves += 1
        if self._leaves > MAX_LEAVES:
            raise spot.refusal("properties", f"A schema may have {MAX_LEAVES} fields at most")
        return _leaf(flat, kind, named)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def _type_of(flat: Flat, spot: Spot) -> Any:
    """The type that it names, or else the one that its keywords imply."""
    if flat.enum is not None:
        kinds = {_LEAF_TYPES.get(type(member)) for member in flat.enum}
        if not kinds or None in kinds:
            raise spot.refusal("enum", "It must list strings, numbers or booleans")
        if kinds <= {"integer", "number"} and "number" in kinds | flat.types:
            return "number"
        return kinds.pop() if len(kinds) == 1 else "string"
    if flat.types == {"null"}:
        raise spot.refusal("type", "A field that is always null has nothing to look for")
    if flat.types:
        return next(iter(flat.types))
    if flat.properties or flat.items:
        return "object" if flat.properties else "array"
    if flat.strays:
        raise spot.fault(
            f"it has no `type`, and {flat.strays[0]!r:.60} is no keyword. An object's fields go "
            f"under `properties`: {EXAMPLE}"
        )
    return "number" if any(key in NUMBER_BOUNDS for key, _ in flat.bounds) else "string"


def _leaf(flat: Flat, kind: LeafType, named: Mapping[str, Any]) -> Leaf:
    form = _SYNONYMS.get(flat.format or "", flat.format) if kind == "string" else None
    enum = tuple(dict.fromkeys(flat.enum or ()))
    schema: dict[str, Any] = {"type": kind}
    if enum:
        is_mixed = kind == "string" and not all(isinstance(member, str) for member in enum)
        schema = {**({} if is_mixed else schema), "enum": list(enum)}
    if form in _STANDARD_FORMATS:
        schema["format"] = form
    for keyword, bound in dict.fromkeys(flat.bounds):
        applies = keyword in (TEXT_BOUNDS if kind == "string" else NUMBER_BOUNDS)
        if applies and schema.setdefault(keyword, bound) != bound:
            schema.setdefault("allOf", []).append({keyword: bound})
    return Leaf(type=kind, format=form, enum=enum, schema=schema, **named)
