"""One subschema, with its `$ref`, `allOf`, null and alternatives folded into plain keywords."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jsonschema_rs
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from .....models.errors import InputError
from ..nodes import step_to

MAX_STEPS = 20_000  # subschemas and keywords that are read, with each `$ref` written out
MAX_CHAIN = 32  # of `$ref`, `allOf` and `anyOf`, one inside another

TEXT_BOUNDS = "pattern", "minLength", "maxLength"
NUMBER_BOUNDS = "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"
EXAMPLE = '{"type": "object", "properties": {"name": {"type": "string"}}}'

_COUNTS = "minItems", "maxItems"
_PLAIN = "type", "format", "enum", *_COUNTS, "title", "description", "required", "$ref"
_TYPES = "object", "array", "string", "number", "integer", "boolean", "null"
_MAP = "Name each field under `properties`, or ask for an array of objects with a key and a value"
_TUPLE = "Give `items` one schema, or use an object with a property for each position"
_CONDITION = "List every field under `properties`: one that is absent comes back as null"
_REFUSED = {
    **dict.fromkeys(("patternProperties", "propertyNames"), _MAP),
    "prefixItems": _TUPLE,
    **dict.fromkeys(("if", "then", "else", "dependentSchemas", "dependencies"), _CONDITION),
    **dict.fromkeys(("not", "contains"), "Leave it out"),
    **dict.fromkeys(("$dynamicRef", "$recursiveRef"), "Use a plain `$ref`"),
}
_HARMLESS = {"default", "examples", "example", "deprecated", "readOnly", "writeOnly", "nullable"}
# What zod writes for `undefined`, beside the type of an optional field.
_NOTHING = {"not": {}}


@dataclass(frozen=True)
class Spot:
    schema: Any
    where: str

    def at(self, key: str | int) -> "Spot":
        return Spot(self.schema[key], self.where + step_to(key))

    def refusal(self, keyword: str, why: str) -> InputError:
        message = f"Extraction can't serve `{keyword}` at {self.where} in the schema. {why}."
        return InputError(message, param="schema")

    def fault(self, why: str) -> InputError:
        return InputError(f"The schema is not valid at {self.where}: {why}.", param="schema")


@dataclass
class Flat:
    types: set[str] = field(default_factory=set)  # empty if it names none
    is_nullable: bool = False
    format: str | None = None
    enum: list[Any] | None = None
    bounds: list[tuple[str, Any]] = field(default_factory=list)
    properties: dict[str, Spot] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    items: Spot | None = None
    titles: list[str] = field(default_factory=list)  # the outermost first
    description: str = ""
    strays: list[str] = field(default_factory=list)  # keys that are no keywords


class Flattener:
    def __init__(self, root: Mapping[str, Any]) -> None:
        # An empty registry retrieves nothing.
        own = {**root, "$id": root["$id"] if isinstance(root.get("$id"), str) else ""}
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(own))
        self._steps = 0
        self._checked: dict[str, dict[str, Any]] = {}  # by place, since many may refer to one

    def flat(self, spot: Spot, chain: tuple[str, ...] = ()) -> Flat:
        if spot.schema is True:
            return Flat()
        if not isinstance(schema := spot.schema, Mapping):
            raise spot.fault(f'{schema!r:.60} is no schema. One looks like {{"type": "string"}}')
        self._steps += 1 + len(schema) + sum(map(_size, schema.values()))
        if self._steps > MAX_STEPS:
            raise spot.refusal("$ref", "Written out, the schema is too large")
        if spot.where in chain or len(chain) > MAX_CHAIN:
            raise spot.refusal("$ref", f"It is recursive, or more than {MAX_CHAIN} links long")
        chain = *chain, spot.where
        if spot.where not in self._checked:
            self._checked[spot.where] = _checked(spot)
        flat = _own(spot, self._checked[spot.where])
        if "$ref" in schema:
            _join(flat, self.flat(self._target(spot), chain), spot, "$ref")
        for branch in _branches(spot, "allOf"):
            _join(flat, self.flat(branch, chain), spot, "allOf")
        for keyword in ("anyOf", "oneOf"):
            if flats := [self.flat(branch, chain) for branch in _branches(spot, keyword)]:
                _join(flat, _either(flats, spot, keyword), spot, keyword)
        return flat

    def _target(self, spot: Spot) -> Spot:
        ref = spot.schema["$ref"]
        try:
            return Spot(self._resolver.lookup(ref).contents, ref)
        # The others are what `referencing` raises on its way through a malformed schema.
        except (Unresolvable, AttributeError, TypeError, ValueError):
            why = f"{ref!r:.200} is not in this schema, and nothing is fetched. Put it in `$defs`"
            raise spot.refusal("$ref", why) from None


def _size(value: Any) -> int:
    """The steps that a long enum or list of properties costs."""
    return len(value) // 10 if isinstance(value, list | Mapping) else 0


def _branches(spot: Spot, keyword: str) -> list[Spot]:
    if keyword not in spot.schema:
        return []
    branches = spot.at(keyword)
    if not isinstance(branches.schema, list) or not branches.schema:
        raise branches.fault("it must be a list of schemas")
    return [branches.at(index) for index, each in enumerate(branches.schema) if each != _NOTHING]


def _own(spot: Spot, schema: Mapping[str, Any]) -> Flat:
    """What its own keywords say."""
    named = schema.get("type", [])
    types = {named} if isinstance(named, str) else set(named)
    enum = [schema["const"]] if "const" in schema else schema.get("enum")
    flat = Flat(
        types=_one_type(types - {"null"}, spot, "type") or types,
        is_nullable="null" in types or schema.get("nullable") is True or None in (enum or ()),
        format=schema.get("format"),
        enum=enum and [member for member in enum if member is not None],
        bounds=[(k, schema[k]) for k in (*TEXT_BOUNDS, *NUMBER_BOUNDS, *_COUNTS) if k in schema],
        required=set(schema.get("required", ())),
        items=spot.at("items") if "items" in schema else None,
        titles=[schema["title"]] if "title" in schema else [],
        description=schema.get("description", ""),
    )
    if "properties" in schema:
        properties = spot.at("properties")
        flat.properties = {name: properties.at(name) for name in properties.schema}
    known = {*_PLAIN, *TEXT_BOUNDS, *NUMBER_BOUNDS, *_HARMLESS, "allOf", "anyOf", "oneOf"}
    flat.strays = [key for key in schema if key not in known and not key.startswith(("x-", "$"))]
    return flat


def refuse_unserved(spot: Spot) -> None:
    schema = spot.schema
    for keyword in schema:
        if keyword in _REFUSED:
            raise spot.refusal(keyword, _REFUSED[keyword])
    for keyword in ("additionalProperties", "unevaluatedProperties"):
        if (others := schema.get(keyword)) and (others is not True or "properties" not in schema):
            raise spot.refusal(keyword, _MAP)
    if isinstance(schema.get("items"), list) and schema.get("type") == "array":
        raise spot.refusal("items", _TUPLE)


def _checked(spot: Spot) -> dict[str, Any]:
    """Its keywords, if they are valid and served, with older drafts' spellings brought to date."""
    refuse_unserved(spot)
    schema = dict(spot.schema)
    if not isinstance(schema.get("properties", {}), Mapping):
        raise spot.at("properties").fault("it must be an object, with a schema for each name")
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    named = schema.get("type", [])
    for name in named if isinstance(named, list) else [named]:
        if name not in _TYPES:
            raise spot.at("type").fault(
                f"{name!r:.60} is not one of {', '.join(_TYPES)}. A date is a string with "
                f'"format": "date". A whole schema looks like {EXAMPLE}'
            )
    # Only what is used is checked, and with no `$ref`, so that the library resolves nothing.
    used = {key: schema[key] for key in (*_PLAIN, *TEXT_BOUNDS, *NUMBER_BOUNDS) if key in schema}
    if not isinstance(used.pop("$ref", ""), str):
        raise spot.at("$ref").fault("it must be a string")
    try:
        jsonschema_rs.Draft202012Validator(used)
    except jsonschema_rs.ValidationError as error:
        where = "".join(map(step_to, error.instance_path))
        raise Spot(None, spot.where + where).fault(f"{error.message:.200}") from None
    except ValueError as error:
        raise spot.fault(f"{error!s:.200}") from None
    return schema


def _one_type(types: set[str], spot: Spot, keyword: str) -> set[str]:
    # A number or a string is how pydantic writes a Decimal.
    if "number" in types and types <= {"number", "integer", "string"}:
        return {"number"}
    if len(types) > 1 and "enum" not in spot.schema:
        raise spot.refusal(keyword, f"Choose one of {', '.join(sorted(types))}")
    return types


def _either(flats: list[Flat], spot: Spot, keyword: str) -> Flat:
    """The one thing that alternatives ask for, null aside."""
    real = [flat for flat in flats if flat.types != {"null"} and flat.enum != []]
    types = {name for flat in real for name in flat.types}
    if len(real) <= 1:
        [either] = real or [Flat({"null"})]
    elif all(flat.enum for flat in real):
        either = Flat(enum=[member for flat in real for member in flat.enum or ()])
    elif len(types) == len(real) and "number" in types and types <= {"number", "integer", "string"}:
        either = next(flat for flat in real if flat.types == {"number"})
    else:
        raise spot.refusal(keyword, "Give one type, with or without null, or a list of constants")
    either.is_nullable = any(flat.is_nullable for flat in flats)
    return either


def _join(outer: Flat, inner: Flat, spot: Spot, keyword: str) -> None:
    """Adds to `outer` what `inner` asks for as well."""
    types = outer.types | inner.types
    if outer.types and inner.types:
        types = {"integer"} if types == {"integer", "number"} else outer.types & inner.types
        if not types:
            raise spot.refusal(keyword, "Its parts ask for different types")
    shared = outer.properties.keys() & inner.properties.keys()
    if (outer.items and inner.items) or any(
        outer.properties[name].schema != inner.properties[name].schema for name in shared
    ):
        raise spot.refusal(keyword, "Its parts describe one field twice. Describe it once")
    outer.types = types
    outer.is_nullable |= inner.is_nullable
    outer.format = outer.format or inner.format
    if inner.enum is not None:
        allowed = {*map(repr, inner.enum if outer.enum is None else outer.enum)}
        outer.enum = [member for member in inner.enum if repr(member) in allowed]
    outer.bounds += inner.bounds
    outer.properties = outer.properties | inner.properties
    outer.required |= inner.required
    outer.items = outer.items or inner.items
    outer.titles += inner.titles
    outer.description = outer.description or inner.description
    outer.strays += inner.strays
