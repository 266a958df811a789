"""Extracted data as tables: one with a row for each file, and one for each array."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Protocol

from .....pipelines.documents.extraction.nodes import Leaf, Node, Rows, Scalar
from ....schemas.answer import FieldBody
from .columns import Column, Place, columns_of
from .records import Extracted

_UNFIT_FOR_TITLES = re.compile(r"""[\s<>:"'/\\|?*\[\]]+""")
_TITLE_BYTES = 50  # in UTF-16. A sheet's name has 31 characters at most, with any number after it


@dataclass(frozen=True)
class Cell:
    value: Scalar
    is_doubtful: bool = False
    leaf: Leaf | None = None  # whose value it is


class Table(Protocol):
    @property
    def title(self) -> str:
        """It can name a file or a sheet on any system, and is no other table's."""
        ...

    def headings(self) -> list[str]: ...

    def rows(self, record: Extracted) -> Iterator[list[Cell]]: ...


@dataclass(frozen=True)
class FileTable:
    columns: Sequence[Column]
    title: str = "files"

    def headings(self) -> list[str]:
        named = (h for each in self.columns for h in _headings(each, "page", "confidence"))
        return ["file", "needs_check", *named, "error", "warnings"]

    def needs_check(self, record: Extracted) -> bool:
        row = Place(record.data, record.fields)
        return bool(record.error or record.warnings) or _is_doubtful(self.columns, row)

    def rows(self, record: Extracted) -> Iterator[list[Cell]]:
        row = Place(record.data, record.fields)
        cells = [Cell(record.image), _flag(self.needs_check(record))]
        for column in self.columns:
            cells += _cells(column, row)
            if isinstance(column.node, Leaf):
                cells += _page_and_confidence([row.at(column.keys).field])
        warnings = " ".join(f"{each.code}: {each.message}" for each in record.warnings)
        yield [*cells, *(Cell(text or None, bool(text)) for text in (record.error, warnings))]


@dataclass(frozen=True)
class ArrayTable:
    array: Column
    title: str

    def headings(self) -> list[str]:
        named = (heading for each in self.array.inner for heading in _headings(each))
        return ["file", "row", "needs_check", *named, "page", "confidence"]

    def rows(self, record: Extracted) -> Iterator[list[Cell]]:
        columns, array = self.array.inner, Place(record.data, record.fields).at(self.array.keys)
        for number, row in enumerate(array.items(), 1):
            yield [
                Cell(record.image),
                Cell(number),
                _flag(_is_doubtful(columns, row)),
                *(cell for column in columns for cell in _cells(column, row)),
                *_page_and_confidence(row.at(column.keys).field for column in columns),
            ]


def tables_of(root: Node) -> tuple[FileTable, list[ArrayTable]]:
    files, tables = FileTable(tuple(columns_of(root))), list[ArrayTable]()
    taken = {files.title, "history"}  # Excel keeps that name for itself
    for array in (column for column in files.columns if isinstance(column.node, Rows)):
        stem = _title(array.name)
        titles = chain([stem], (f"{stem}_{number}" for number in count(2)))
        title = next(each for each in titles if each.casefold() not in taken)
        taken.add(title.casefold())
        tables.append(ArrayTable(array, title))
    return files, tables


def _title(name: str) -> str:
    printable = filter(str.isprintable, unicodedata.normalize("NFC", name))
    whole = _UNFIT_FOR_TITLES.sub("_", "".join(printable)).encode("utf-16-le")
    return whole[:_TITLE_BYTES].decode("utf-16-le", errors="ignore").strip("._") or "rows"


def _headings(column: Column, *more: str) -> list[str]:
    if isinstance(column.node, Rows):
        return [f"{column.name}:rows"]
    return [column.name, *(f"{column.name}:{fact}" for fact in ("status", *more))]


def _cells(column: Column, row: Place) -> list[Cell]:
    place, is_doubtful = row.at(column.keys), column.is_doubtful(row)
    if isinstance(column.node, Rows):
        return [Cell(len(place.value or ()) if row.fields else None, is_doubtful)]
    status = place.field.status if place.field else None
    return [Cell(place.value, is_doubtful, column.node), Cell(status)]


def _page_and_confidence(fields: Iterable[FieldBody | None]) -> list[Cell]:
    """The first page, and the lowest confidence."""
    known = [field for field in fields if field]
    page = min((field.evidence[0].page for field in known if field.evidence), default=None)
    return [Cell(page), Cell(min((round(field.confidence, 4) for field in known), default=None))]


def _is_doubtful(columns: Iterable[Column], row: Place) -> bool:
    return any(column.is_doubtful(row) for column in columns)


def _flag(needs_check: bool) -> Cell:
    return Cell("yes" if needs_check else "no", needs_check)
