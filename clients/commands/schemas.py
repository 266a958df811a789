"""The schema that `viscot extract` is given: a file, or its --field flags."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

Json = dict[str, Any]

TYPES: dict[str, Json] = {
    "string": {"type": "string"},
    "number": {"type": "number"},
    "integer": {"type": "integer"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
}
_SYNONYMS = {
    **dict.fromkeys(("str", "text"), "string"),
    **dict.fromkeys(("num", "numeric", "float", "double", "decimal", "amount", "money"), "number"),
    "int": "integer",
    "bool": "boolean",
}
# A dot before a space, a colon or the end belongs to the name, as in "No. of pages".
_STEP = re.compile(
    r"""\s*(?: "(?P<quoted>[^"]+)" | (?P<plain>(?: [^.:"\[\]] | \.(?=[\s:\[]|$) )+) )
    (?P<arrays>(?:\[\])*) \s* (?: \.(?=.) | :(?P<type>[^:]*)$ | $ )""",
    re.VERBOSE | re.DOTALL,
)


def read_schema(path: Path) -> Json:
    try:
        schema = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        json.dumps(schema, allow_nan=False)  # Python reads a NaN, which no request can carry
    except (ValueError, RecursionError) as error:
        message = f"{path} is not valid JSON: {error}"
        if isinstance(error, json.JSONDecodeError):
            rest = error.doc[error.pos :]
            message += f", at {rest[:20]!r}" if rest else ", where the file ends"
        raise click.BadParameter(message, param_hint="--schema") from error
    if not isinstance(schema, dict):
        message = f'{path} must hold an object, such as {{"type": "object", "properties": {{…}}}}'
        raise click.BadParameter(message, param_hint="--schema")
    return schema


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """JSON would keep the last of two fields of one name, and say nothing."""
    members: Json = {}
    for name, value in pairs:
        if name in members and members[name] != value:
            raise ValueError(f"{name!r} stands twice in one object")
        members[name] = value
    return members


def schema_of(fields: Iterable[str]) -> Json:
    """From flags such as `total:number`, `vendor.name` and `items[].amount:number`."""
    root: Json = {}
    for field in fields:
        steps, leaf = _parsed(field)
        node = root
        for step in steps:
            if node.setdefault("type", kind := "array" if step is None else "object") != kind:
                raise _refusal(field, "clashes with an earlier field of that name")
            holder = node if step is None else node.setdefault("properties", {})
            node = holder.setdefault("items" if step is None else step, {})
        if node and node != leaf:
            raise _refusal(field, "clashes with an earlier field of that name")
        node.update(leaf)
    return root


def _parsed(field: str) -> tuple[list[str | None], Json]:
    """The names on the way to the leaf, with None for an array, and the leaf's own schema."""
    steps, kind, position = list[str | None](), "", 0
    while position < len(field) or not steps:
        step = _STEP.match(field, position)
        if not step or not (name := step["quoted"] or step["plain"].strip()):
            hint = 'Write total:number, vendor.name or items[].amount, and odd names in "quotes"'
            raise _refusal(field, f"is not NAME[:TYPE]. {hint}")
        steps += [name, *[None] * step["arrays"].count("[")]
        kind, position = (step["type"] or "").strip().lower(), step.end()
    if not (leaf := TYPES.get(_SYNONYMS.get(kind, kind) or "string")):
        raise _refusal(field, f"has the type {kind!r}, which is none of {', '.join(TYPES)}")
    return steps, leaf


def _refusal(field: str, fault: str) -> click.BadParameter:
    return click.BadParameter(f"{field!r} {fault}", param_hint="--field")
