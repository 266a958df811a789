"""What an `extract` job comes to, for one file and in all."""

from typing import Any

from ....schemas.answer import FieldBody
from ....schemas.common import Reply, WarningBody


class Extracted(Reply):
    """A line of extracted.jsonl."""

    image: str
    """Relative to the data."""
    page: int | None = None
    """The one that the job asked for."""
    data: Any = None
    fields: dict[str, FieldBody] = {}
    warnings: list[WarningBody] = []
    error: str | None = None


class ExtractResult(Reply):
    files: int = 0
    errors: int = 0
    """Of the files, those with an error in place of data."""
    needs_check: int = 0
    """Of the files, those with an error, a warning or a doubtful value."""
    verified: int = 0
    """Of the fields, like the next two."""
    unverified: int = 0
    not_found: int = 0
