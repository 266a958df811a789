"""Tables as CSV files, and as the sheets of a workbook. Both are written a row at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from .....pipelines.datasets.workbooks import MAX_ROWS
from .....pipelines.documents.extraction.nodes import Scalar
from ...cells import text_cell
from .records import Extracted
from .tables import Cell, Table

TINT = "FFFFE699"

_EXACT_DIGITS = 15  # of a number in a spreadsheet
_FIRST_YEAR = 1901  # spreadsheets don't agree on earlier dates
# XML can't hold these characters. A workbook spells them _x0001_, so text of that form is escaped.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_csv(path: Path, table: Table, records: Iterable[Extracted]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_plain, table.headings()))
        writer.writerows([_plain(cell.value) for cell in row] for row in _rows(table, records))


def write_workbook(path: Path, tables: Sequence[Table], records: Iterable[Extracted]) -> None:
    from openpyxl import Workbook  # which takes a quarter of a second

    book = Workbook(write_only=True)
    try:
        for table in tables:
            for number, rows in enumerate(_sheetfuls(_rows(table, records)), 1):
                title = table.title if number == 1 else f"{table.title} {number}"
                _fill(book.create_sheet(title), table.headings(), rows)
    finally:
        book.save(path)  # nothing else removes the sheets' temporary files


def _rows(table: Table, records: Iterable[Extracted]) -> Iterator[list[Cell]]:
    return (row for record in records for row in table.rows(record))


def _plain(value: Scalar) -> Scalar:
    if isinstance(value, bool):
        return str(value).lower()
    return text_cell(value) if isinstance(value, str) else value


def _sheetfuls(rows: Iterator[list[Cell]]) -> Iterator[Iterator[list[Cell]]]:
    for number in count():
        if not (first := list(islice(rows, 1))) and number:
            return
        yield islice(chain(first, rows), MAX_ROWS - 1)


def _fill(sheet: Any, headings: Sequence[str], rows: Iterable[list[Cell]]) -> None:
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    bold, tint, height = Font(bold=True), PatternFill("solid", TINT), 1
    sheet.freeze_panes = "B2"
    for column, heading in enumerate(headings, 1):
        width = max(len(heading) + 4, 12 if ":" in heading else 18)
        sheet.column_dimensions[get_column_letter(column)].width = min(width, 40)
    header = [_typed(sheet, Cell(heading)) for heading in headings]
    for cell in header:
        cell.font = bold
    sheet.append(header)
    for row in rows:
        cells = [_typed(sheet, cell) for cell in row]
        for cell in (cell for cell, own in zip(cells, row, strict=True) if own.is_doubtful):
            cell.fill = tint
        sheet.append(cells)
        height += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(headings))}{height}"
    sheet.close()


def _typed(sheet: Any, cell: Cell) -> Any:
    from openpyxl.cell import WriteOnlyCell

    value, leaf = _native(cell), cell.leaf
    is_text = isinstance(value, str)
    if is_text:
        value = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    typed = WriteOnlyCell(sheet, value)
    if is_text:
        typed.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    if leaf and (is_text or (leaf.type == "string" and not leaf.format)):
        typed.number_format = "@"  # so that 007, typed in to mend it, stays 007 too
    elif type(value) is int:
        typed.number_format = "0"  # a long one would be shown as 1.23E+11
    return typed


def _native(cell: Cell) -> Any:
    """A number or a date, where a spreadsheet can hold it exactly."""
    value, form = cell.value, cell.leaf and cell.leaf.format
    if type(value) is int and abs(value) >= 10**_EXACT_DIGITS:
        return str(value)
    if isinstance(value, str) and form in ("date", "date-time"):
        with suppress(ValueError):
            moment = (date if form == "date" else datetime).fromisoformat(value)
            if moment.year >= _FIRST_YEAR and not getattr(moment, "tzinfo", None):
                return moment
    return value
