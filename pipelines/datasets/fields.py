"""What the layouts' pydantic models share."""

import math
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


def scale(width: int | None, height: int | None, size: tuple[int, int]) -> tuple[float, float]:
    """From the size that a row's boxes were drawn on, to that of an image resized since."""
    if not (width and height):
        return 1, 1
    x, y = size[0] / width, size[1] / height
    if not math.isclose(x, y, rel_tol=0.02):
        raise InputError(
            f"The box was drawn on {width} × {height} pixels, "
            f"but the upright image has {size[0]} × {size[1]}."
        )
    return x, y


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
