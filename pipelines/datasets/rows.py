"""JSON Lines, JSON and CSV as one stream of rows, each with the line on which it starts."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

import ijson

from .files import DataFile
from .records import Problem

MAX_ROW_CHARS = 16_000_000
_HEADER_WITHIN = 50  # lines
_CHUNK = 65_536  # characters
_SAVE_AS = "Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
_NOT_UTF8 = f"This is not UTF-8 text. {_SAVE_AS}"
_UNDECODED = re.compile("[\ud800-\udfff]")  # what other code pages leave behind

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))


@dataclass(frozen=True)
class Row:
    line: int
    number: int  # from 1; a whole JSON array may be on one line
    fields: dict[str, Any]  # names in snake case, without the empty values


@dataclass(frozen=True)
class Header:
    """A CSV's header is the first line that has a name from each of these groups."""

    groups: tuple[tuple[str, ...], ...]

    def fits(self, names: list[str]) -> bool:
        return all(set(group) & set(names) for group in self.groups)

    def __str__(self) -> str:
        return " and ".join(f"`{group[0]}`" for group in self.groups)


Values = Iterator[tuple[int, Any]]  # a line, and what starts there or a `_Bad`


class _Bad(str):
    """Why a line could not be parsed."""


def rows(file: DataFile, header: Header) -> Iterator[Row | Problem]:
    """The content decides the format, whatever the suffix."""
    try:
        with file.path.open(encoding="utf-8-sig", errors="surrogateescape") as text:
            for number, (line, value) in enumerate(_values(text, header), 1):
                if isinstance(value, _Bad):
                    yield Problem(file.name, line, str(value))
                elif not isinstance(value, dict):
                    yield Problem(file.name, line, "A row must be a JSON object.")
                elif _UNDECODED.search(json.dumps(value, ensure_ascii=False, default=str)):
                    yield Problem(file.name, line, _NOT_UTF8)
                else:
                    yield Row(line, number, tidy(value))
    except OSError as error:
        yield Problem(file.name, 1, f"The file can't be read: {error.strerror}.")


def tidy(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        _snake(name): value
        for name, value in fields.items()
        if value not in (None, []) and not (isinstance(value, str) and not value.strip())
    }


def _snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _values(text: TextIO, header: Header) -> Values:
    head = text.read(_CHUNK).lstrip()
    text.seek(0)
    if "\0" in head:
        return iter([(1, _Bad(f"The file holds NUL bytes, as UTF-16 and .xlsx do. {_SAVE_AS}"))])
    if re.match(r"\[\s*[{\]]", head):
        return _json_items(text, "item")
    if not head.startswith("{"):
        return _csv_rows(text, header) if head else iter(())
    if _is_gqa(text):
        return _json_items(text, None)
    if _is_vist(text):
        return _json_items(text, "annotations.item.item")
    return _json_items(text, "") if re.match(r"\{\s*\n", head) else _json_lines(text)


def _is_gqa(text: TextIO) -> bool:
    """Whether the first object starts with a question or a scene graph, under its id."""
    try:
        events = (event[1:] for event in _json_events(text))
        start = list(islice(events, 3))
        if [event for _, event, _ in start] != ["start_map", "map_key", "start_map"]:
            return False
        member = start[-1][0]
        for path, event, value in events:
            if path == member and (event == "end_map" or value in ("imageId", "objects")):
                return event == "map_key"
    except _Broken:
        pass  # the reader that follows says where
    finally:
        text.seek(0)
    return False


def _is_vist(text: TextIO) -> bool:
    """Whether the first object has `annotations` that are lists, wherever it has them."""
    try:
        for _, path, event, _ in _json_events(text):
            if (path, event) in (("annotations.item", "start_array"), ("", "end_map")):
                return bool(path)
    except _Broken:
        pass  # the reader that follows says where
    finally:
        text.seek(0)
    return False


def _json_lines(text: TextIO) -> Values:
    for line, content in enumerate(iter(lambda: text.readline(MAX_ROW_CHARS), ""), 1):
        if len(content) == MAX_ROW_CHARS:
            yield line, _Bad(f"A line is over {MAX_ROW_CHARS:,} characters. The rest is not read.")
            return
        if not content.strip():
            continue
        try:
            yield line, json.loads(content, parse_float=str)  # an answer of 9.50 keeps its zero
        except (ValueError, RecursionError) as error:
            yield line, _Bad(f"This is not valid JSON: {getattr(error, 'msg', error)}.")


class _Broken(Exception):
    """Holds the line past which a JSON file can't be parsed, and why."""


def _json_events(text: TextIO) -> Iterator[tuple[int, str, str, Any]]:
    """ijson counts no lines, so it is fed one at a time."""
    events = ijson.sendable_list()
    parser = ijson.parse_coro(events, multiple_values=True)
    line, piece = 1, "start"
    while piece:
        piece, fault = text.readline(_CHUNK), None
        try:
            if piece:
                parser.send(piece.encode())
            else:
                parser.close()
        except UnicodeError:
            fault = _NOT_UTF8
        except (ijson.JSONError, ValueError) as error:
            fault = f"This is not valid JSON: {str(error).splitlines()[0].rstrip('.')}."
        yield from ((line, *event) for event in events)
        if fault:
            raise _Broken(line, f"{fault} The rest is not read.")
        events.clear()
        line += piece.endswith("\n")


def _json_items(text: TextIO, prefix: str | None) -> Values:
    """The values at `prefix`. Without one, the top object's members, with their keys as ids."""
    start, builder, keyed = 0, ijson.ObjectBuilder(), prefix is None
    try:
        for line, path, event, value in _json_events(text):
            if keyed and not start and event == "map_key":
                prefix = value
                continue
            if not start and path != prefix:
                continue
            start = start or line
            builder.event(event, str(value) if isinstance(value, Decimal) else value)
            if path == prefix and event not in ("start_map", "start_array", "map_key"):
                item = builder.value
                yield start, (item | {"id": prefix}) if keyed and isinstance(item, dict) else item
                start, builder = 0, ijson.ObjectBuilder()
    except _Broken as broken:
        yield broken.args[0], _Bad(broken.args[1])


def _csv_rows(text: TextIO, header: Header) -> Values:
    found = _find_header(text, header)
    if not found:
        text.seek(0)
        start = text.readline(60).strip()
        yield 1, _Bad(f"{start!r} starts neither JSON, nor a CSV whose header names {header}.")
        return
    above, separator, names = found
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        yield above, _Bad(f"Two columns are named `{twice}`. Number them, or remove one.")
        return
    width = max(index for index, name in enumerate(names, 1) if name)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            last = above + reader.line_num
            yield line, _Bad(f"Check the quotes from here to line {last}: {error}.")
            continue
        if "".join(cells[width:]).strip():
            yield line, _Bad(f"There are more cells than columns. Quote cells with {separator!r}.")
        elif "".join(cells).strip() and not header.fits([_snake(cell[:99]) for cell in cells]):
            yield line, dict(zip(names, cells, strict=False))


def _find_header(text: TextIO, header: Header) -> tuple[int, str, list[str]] | None:
    """Its line, the separator and the columns' names. Titles and notes above it are passed over."""
    for line in range(1, _HEADER_WITHIN + 1):
        content = text.readline(_CHUNK)
        for separator in ",;\t|":
            cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True))
            if header.fits(names := [_snake(cell) for cell in cells]):
                return line, separator, names
    return None
