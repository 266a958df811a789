import datetime
import enum
import re
from decimal import Decimal
from typing import Any, Literal

import pydantic
import pytest

from viscot.models.errors import InputError
from viscot.pipelines.documents.extraction.nodes import Group, Leaf, Rows
from viscot.pipelines.documents.extraction.schema import MAX_DEPTH, MAX_LEAVES, parse

TEXT, NUMBER, NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}


def holding(schema, **root):
    return {"type": "object", "properties": {"a": schema}, **root}


class Size(enum.Enum):
    """How large it is."""

    SMALL = "small"
    LARGE = "large"


class Place(pydantic.BaseModel):
    """Where it goes."""

    town: str


class Part(pydantic.BaseModel):
    weight: Decimal = pydantic.Field(ge=0, decimal_places=2)


class Parcel(pydantic.BaseModel):
    sentOn: datetime.date
    seen_at: datetime.datetime | None = None
    opens: datetime.time = pydantic.Field(title="Opening time")
    site: pydantic.HttpUrl
    size: Size = Size.SMALL
    kind: Literal["box"]
    count: Literal[1, 2, None]
    origin: Place = pydantic.Field(description="Where it is from.")
    goal: Place | None
    parts: list[Part] = pydantic.Field(max_length=9)
    tags: set[str]
    other: Any


def test_a_pydantic_class_is_served_whole():
    members = parse(Parcel.model_json_schema()).members
    leaves = {name: (m.type, m.format, m.enum) for name, m in members.items() if type(m) is Leaf}
    assert leaves == {
        "sentOn": ("string", "date", ()),
        "seen_at": ("string", "date-time", ()),
        "opens": ("string", "time", ()),
        "site": ("string", "uri", ()),
        "size": ("string", None, ("small", "large")),
        "kind": ("string", None, ("box",)),
        "count": ("integer", None, (1, 2)),
        "other": ("string", None, ()),
    }
    assert [name for name, m in members.items() if m.is_nullable] == ["seen_at", "count", "goal"]
    assert [name for name, m in members.items() if not m.is_required] == ["seen_at", "size"]
    assert members["goal"].members["town"].path == ("goal", "town")
    weight = members["parts"].item.members["weight"]
    assert (weight.path, weight.schema) == (("parts", "weight"), {"type": "number", "minimum": 0})
    assert (members["parts"].most, members["tags"].item.type) == (9, "string")


def test_titles_and_descriptions_are_kept_unless_they_respell_the_name():
    members = parse(Parcel.model_json_schema()).members
    said = {
        name: (m.title, m.description) for name, m in members.items() if m.title + m.description
    }
    assert said == {
        "opens": ("Opening time", ""),
        "size": ("", "How large it is."),
        "origin": ("Place", "Where it is from."),
        "goal": ("Place", "Where it goes."),
    }


@pytest.mark.parametrize(
    ("schema", "own", "is_nullable"),
    [
        ({"type": ["number", "null"]}, NUMBER, True),
        ({"type": "number", "nullable": True}, NUMBER, True),
        ({"oneOf": [NULL, NUMBER]}, NUMBER, True),
        ({"anyOf": [{"anyOf": [{"not": {}}, NUMBER]}, NULL]}, NUMBER, True),
        ({"anyOf": [NUMBER, {"type": "string", "pattern": r"^(?!-)\d+$"}]}, NUMBER, False),
        ({"type": ["integer", "number"]}, NUMBER, False),
        ({"$ref": "#/definitions/n", "maximum": 5}, {**NUMBER, "maximum": 5}, False),
        ({"allOf": [{"$ref": "#/definitions/n"}], "default": 1}, NUMBER, False),
        ({"$ref": "#/$defs/a~1b%20c"}, TEXT, False),
        ({"$ref": "#anchored"}, TEXT, False),
        ({"oneOf": [{"const": "x"}, {"const": "y"}]}, {**TEXT, "enum": ["x", "y"]}, False),
        ({"type": ["string", "null"], "enum": ["x", None]}, {**TEXT, "enum": ["x"]}, True),
        ({"type": ["string", "number"], "enum": ["x", 1]}, {"enum": ["x", 1]}, False),
        ({"minimum": 0, "exclusiveMinimum": True}, {**NUMBER, "exclusiveMinimum": 0}, False),
        ({"format": "email"}, {**TEXT, "format": "email"}, False),
        ({"type": "string", "format": "iban", "required": True, "unit": "none"}, TEXT, False),
        ({"description": "Its name.", "x-order": 1, "examples": ["b"]}, TEXT, False),
        (True, TEXT, False),
        (
            {"allOf": [{"pattern": "a"}, {"pattern": "b"}]},
            {**TEXT, "pattern": "a", "allOf": [{"pattern": "b"}]},
            False,
        ),
    ],
)
def test_a_leaf_has_a_plain_schema_of_its_own(schema, own, is_nullable):
    shared = {"definitions": {"n": NUMBER}, "$defs": {"a/b c": {**TEXT, "$anchor": "anchored"}}}
    leaf = parse(holding(schema, **shared)).members["a"]
    assert (leaf.schema, leaf.is_nullable) == (own, is_nullable)


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        (NUMBER, Leaf),
        ({"type": "array", "items": holding(TEXT)}, Rows),
        ({"items": TEXT, "description": "Names."}, Rows),
        ({"properties": {"not": TEXT, "type": TEXT, "$ref": TEXT}}, Group),
        ({"$ref": "#/definitions/A", "definitions": {"A": holding(TEXT), "B": {"if": {}}}}, Group),
        (holding(TEXT, additionalProperties=False, **{"$schema": "urn:any"}), Group),
        (holding(TEXT, additionalProperties=True), Group),
        (holding({"$ref": "urn:own#/$defs/t"}, **{"$id": "urn:own", "$defs": {"t": TEXT}}), Group),
    ],
)
def test_a_root_may_be_of_any_type(schema, kind):
    assert type(parse(schema)) is kind


def test_an_object_may_extend_another():
    root = parse({"allOf": [holding(TEXT, required=["a"]), {"properties": {"b": NUMBER}}]})
    assert [(name, m.is_required) for name, m in root.members.items()] == [
        ("a", True),
        ("b", False),
    ]


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"anyOf": [TEXT, holding(TEXT)]}, "`anyOf` at #/properties/a "),
        ({"oneOf": [holding(TEXT), holding(NUMBER)]}, "`oneOf` at #/properties/a "),
        ({"type": ["string", "boolean"]}, "`type` at #/properties/a "),
        ({"allOf": [TEXT, NUMBER]}, "`allOf`"),
        ({"allOf": [holding(TEXT), holding(NUMBER)]}, "`allOf`"),
        ({"patternProperties": {"^x": TEXT}}, "`patternProperties`"),
        ({"type": "object", "additionalProperties": NUMBER}, "`additionalProperties`"),
        ({"type": "object", "additionalProperties": True}, "`additionalProperties`"),
        ({"type": "object"}, "needs `properties`"),
        ({"prefixItems": [TEXT]}, "`prefixItems`"),
        ({"type": "array", "items": [TEXT]}, "`items`"),
        ({"if": TEXT}, "`if`"),
        (holding({"not": TEXT}), "`not` at #/properties/a/properties/a "),
        ({"items": holding({"items": TEXT})}, "`items` at #/properties/a/items/properties/a "),
        ({"$ref": "#"}, "`$ref` at #/properties/a in the schema. It is recursive"),
        ({"$ref": "#/properties/a"}, "recursive"),
        ({"type": "array", "items": {"$ref": "#"}}, "recursive"),
        ({"$ref": "#/$defs/gone"}, "'#/$defs/gone' is not in this schema"),
        ({"$ref": "other.json"}, "nothing is fetched"),
        ({"enum": [[1]]}, "`enum`"),
        ({"enum": []}, "`enum`"),
        (NULL, "always null"),
        ({"type": "date"}, "#/properties/a/type: 'date' is not one of"),
        ("string", "'string' is no schema"),
        ({"street": TEXT}, "'street' is no keyword"),
        ({"properties": ["b"]}, "not valid at #/properties/a/properties"),
        ({"anyOf": TEXT}, "not valid at #/properties/a/anyOf"),
        ({"minimum": "0"}, "not valid at #/properties/a/minimum"),
        ({"pattern": "("}, "not valid at #/properties/a"),
        ({"enum": "x"}, "not valid at #/properties/a/enum"),
        ({"$ref": 1}, "not valid at #/properties/a/$ref"),
    ],
)
def test_a_refusal_names_the_keyword_and_its_place(schema, words):
    with pytest.raises(InputError, match=re.escape(words)) as refusal:
        parse(holding(schema))
    assert refusal.value.param == "schema"


@pytest.mark.parametrize(
    "example",
    [
        {},
        {"name": "Ann", "items": [{"weight": 2}]},
        {"type": "parcel", "weight": 2},
        {"weight": NUMBER},
        {"items": {"weight": 2}},
        {"name": "parcel", "strict": True, "schema": holding(TEXT)},
    ],
)
def test_an_example_in_place_of_a_schema_is_shown_one(example):
    with pytest.raises(InputError, match=re.escape('"properties": {"name"')):
        parse(example)


def test_the_limits_are_where_they_are_stated():
    wide = {str(index): TEXT for index in range(MAX_LEAVES)}
    deep = TEXT
    for _ in range(MAX_DEPTH):
        deep = holding(deep)
    assert parse({"properties": wide}) and parse(deep)
    with pytest.raises(InputError, match=f"{MAX_LEAVES} fields"):
        parse({"properties": {**wide, "more": TEXT}})
    with pytest.raises(InputError, match=f"{MAX_DEPTH} deep"):
        parse(holding(deep))


@pytest.mark.parametrize(
    "multiplied",
    [lambda ref: {"properties": dict.fromkeys("abcdefgh", ref)}, lambda ref: {"allOf": [ref] * 8}],
)
def test_references_that_multiply_are_refused(multiplied):
    levels = {f"n{level}": multiplied({"$ref": f"#/$defs/n{level + 1}"}) for level in range(14)}
    with pytest.raises(InputError, match=r"at most|too large"):
        parse({"$ref": "#/$defs/n0", "$defs": {**levels, "n14": TEXT}})
