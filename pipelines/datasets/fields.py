"""What the layouts' pydantic models share."""

from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from ...models.errors import InputError
from .files import DataFile
from .records import Problem
from .rows import Row

# Pasted text brings no-break spaces, and exports NULs. Unseen, they would fail a right answer.
Text = Annotated[str, AfterValidator(lambda text: text.replace("\xa0", " ").replace("\0", ""))]


class Fields(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )


def named(*names: str, **options: Any) -> Any:
    """A field that files spell in several ways."""
    return Field(validation_alias=AliasChoices(*names), **options)


def problem(file: DataFile, row: Row, error: InputError | ValidationError) -> Problem:
    message = str(error)
    if isinstance(error, ValidationError):
        message = " ".join(_fault(fault) for fault in error.errors()[:3])
    if row.number > row.line:  # rows share a line, so the line alone would not find it
        message = f"Row {row.number}: {message}"
    return Problem(file.name, row.line, message)


def _fault(fault: Any) -> str:
    field = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"`{field}` is missing or empty."
    return f"`{field}` is {fault['input']!r:.60}: {fault['msg'].removeprefix('Value error, ')}."
