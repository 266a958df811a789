"""A table's cells, and the numbers that people type into them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.202 is about one, or over a thousand


class Cell(str):
    """Text as a table shows it. Unlike JSON's, its numbers follow its author's language."""

    number: float | None = None  # what a workbook holds behind the text
    is_local_date = False  # each computer shows it in its own way, so the text is ISO 8601's


class Numeral(str):
    """A JSON number with a fraction, as it is written: an answer of 9.50 keeps its zero."""


@dataclass(frozen=True)
class Unusable:
    """Stands in for a cell without a value. It fails its row only if its column is read."""

    why: str


def plain(value: Any, thousands: bool = True) -> Any:
    """A cell's number as Python writes it. `thousands` decides what 1.202 and 1,202 are."""
    if not isinstance(value, Cell):
        return value
    if value.number is not None:
        return value.number
    text = unicodedata.normalize("NFKC", value).strip()  # East Asian keyboards type wide digits
    if (grouped := _GROUPED.fullmatch(text)) and (thousands or not _EITHER.fullmatch(text)):
        whole = text[: grouped.start(2)] if grouped[2] else text
        return re.sub(r"\D", "", whole) + (f".{grouped[2]}" if grouped[2] else "")
    return text.replace(",", ".")


def plain_together(values: Sequence[Any], thousands: bool) -> list[Any]:
    """Beside 20.5, which can only be a fraction, 1.202 is one too."""
    texts = [value.strip() for value in values if isinstance(value, Cell)]
    sure = (re.fullmatch(r"-?\d*([.,])\d+", text) for text in texts if not _EITHER.fullmatch(text))
    decimal_marks = {match[1] for match in sure if match}
    return [plain(value, thousands and decimal_marks.isdisjoint(str(value))) for value in values]
