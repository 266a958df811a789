"""/v1/extract's reply, and the way from a pydantic class to its schema and back to an instance."""

import json
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ...models.errors import InputError, ViscotError
from ...server.schemas.answer import FieldBody
from ...server.schemas.extract import ExtractReply
from .notebook import card
from .results import Result

Model = TypeVar("Model", bound=BaseModel)
Schema = Mapping[str, Any] | type[BaseModel]

_FAULTS_NAMED = 10

# By an instance's id, while it lives. On the instance, it would show in its dumps and its equality.
_SOURCES: dict[int, "Extraction"] = {}


class Extraction(Result, ExtractReply):
    def instance(self, model: type[Model]) -> Model:
        """`data` as that class. What is not found is None if it may be, or else has its default."""
        schema = model.model_json_schema()
        text = json.dumps(_without_nulls(self.data, schema, schema.get("$defs", {})))
        try:  # from JSON, where even a strict class takes a date or an enum in its plain form
            instance = model.model_validate_json(text, by_alias=True, by_name=True)
        except ValidationError as error:
            raise InvalidExtraction(_explained(model, error), self) from error
        _SOURCES[id(instance)] = self
        weakref.finalize(instance, _SOURCES.pop, id(instance), None)
        return instance

    def _repr_html_(self) -> str:
        lines = (
            f"{name}: {shown(value)} ({field.status.replace('_', ' ')})"
            for name, value, field in leaves(self)
        )
        facts = [f"{self.timings_ms.total / 1000:.1f} s", self.model]
        return card("\n".join(lines), facts, [], self.warnings)


class InvalidExtraction(ViscotError):
    """A required field was not found, or the class refuses a value. `result` has all that was."""

    code = "invalid_extraction"

    def __init__(self, message: str, result: Extraction) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:  # so that it survives a process pool
        return type(self), (str(self), self.result)


def extraction_of(instance: BaseModel) -> Extraction:
    """The reply that an instance was made from, with each field's status and evidence."""
    if id(instance) not in _SOURCES:
        raise InputError("This is not an instance that `extract` gave. A copy or a part is not.")
    return _SOURCES[id(instance)]


def json_schema(schema: Schema) -> Mapping[str, Any]:
    if isinstance(schema, Mapping):
        return schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return schema.model_json_schema()
    raise TypeError(f"A schema is a dictionary or a pydantic class, not {schema!r:.80}.")


def leaves(result: Extraction) -> Iterator[tuple[str, Any, FieldBody]]:
    """Each field with its value, under a name for people: items[1].amount is in the first row."""
    for pointer, field in result.fields.items():
        name, value = "", result.data
        for step in pointer.split("/")[1:]:
            if isinstance(value, list):
                name, value = f"{name}[{int(step) + 1}]", value[int(step)]
            else:
                key = step.replace("~1", "/").replace("~0", "~")
                name, value = f"{name}.{key}" if name else key, value and value.get(key)
        yield name or "value", value, field


def shown(value: Any) -> str:
    return "" if value in (None, []) else value if isinstance(value, str) else json.dumps(value)


def _without_nulls(value: Any, schema: Mapping[str, Any], defs: Mapping[str, Any]) -> Any:
    """Leaves out each null that the class can't take, so that it is missing, or has its default."""
    forms = list(_forms(schema, defs))
    if isinstance(value, list):
        item = next((form["items"] for form in forms if "items" in form), {})
        return [_without_nulls(each, item, defs) for each in value]
    if not isinstance(value, dict):
        return value
    members = {key: each for form in forms for key, each in form.get("properties", {}).items()}
    return {
        key: _without_nulls(each, members.get(key, {}), defs)
        for key, each in value.items()
        if each is not None or any(map(_takes_null, _forms(members.get(key, {}), defs)))
    }


def _forms(schema: Mapping[str, Any], defs: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if "$ref" in schema:
        yield from _forms(defs.get(schema["$ref"].rpartition("/")[2], {}), defs)
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        yield from (form for choice in choices for form in _forms(choice, defs))
    else:
        yield schema


def _takes_null(form: Mapping[str, Any]) -> bool:
    return "null" in form.get("type", "null") and None in form.get("enum", [None])


def _explained(model: type[BaseModel], error: ValidationError) -> str:
    faults = [
        "".join(f"/{step}" for step in fault["loc"])
        + (" was not found" if fault["type"] == "missing" else f": {fault['msg']}")
        for fault in error.errors()[:_FAULTS_NAMED]
    ]
    faults += [f"and {more} more"] if (more := error.error_count() - len(faults)) else []
    return (
        f"The file gives no valid {model.__name__}: {'; '.join(f.lstrip(': ') for f in faults)}. "
        "This error's `result` has all that was found. A field that may be absent needs `| None`."
    )
