"""A block as rows and columns, with wrapped text joined and set apart from notes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from statistics import median

from .....models.ocr import UNSPACED
from ....boxes import Box
from ....pages.spans import Span
from ..folios import Folio
from .blocks import Block, Record, blocks_of
from .columns import Column, columns_of, nearest
from .lines import Cell, Line, letters_in, lines_of, overlap

_LABELLED = re.compile(r"[^\s:]+(?: [^\s:]+){0,2} ?:(?!\d\d)")
_BROKEN = re.compile(rf"(?<=\w-) |(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_GUTTER = 4  # heights of the print: the most that is taken to lie unused beside wrapped text


@dataclass(frozen=True, eq=False)
class Entry:
    """What a row has in a column."""

    folio: Folio
    cells: Sequence[Cell]
    is_plain: bool = True  # there was no doubt of where it starts and ends

    @cached_property
    def span(self) -> Span:
        return Span(tuple(cell.piece for cell in self.cells))

    @cached_property
    def text(self) -> str:
        text = self.cells[0].text
        for cell in self.cells[1:]:
            text += cell.text if _BROKEN.match(f"{text} {cell.text}", len(text)) else f" {cell.text}"
        return text

    @property
    def is_exact(self) -> bool:
        return all(cell.piece.run.source == "text_layer" for cell in self.cells)


@dataclass(frozen=True, eq=False)
class Row:
    entries: dict[Column, Entry]
    is_full: bool
    line: Line


@dataclass(frozen=True, eq=False)
class Grid:
    folio: Folio
    block: Block
    columns: Sequence[Column]
    loose: Column  # for the words on lines of their own
    rows: Sequence[Row]


def grids_of(folio: Folio) -> list[Grid]:
    return [_grid(folio, block) for block in blocks_of(lines_of(folio.layout))]


def _grid(folio: Folio, block: Block) -> Grid:
    columns, loose = columns_of(block), Column(Box(0, 0, 0, 0))
    placed = [_Placed(record, columns) for record in block.records]
    full = [each for each in placed if each.record.is_full]
    worded = [
        column
        for column in columns
        if not column.is_figures
        and sum(map(letters_in, {c.text for each in full for c in each.own[column]})) > 3 * len(full)
    ]
    edges = {column: _edge(column, columns, full) for column in columns}
    page_edge = max(column.box.x1 for column in columns)
    rows = []
    for each in placed:
        entries = {}
        for column in columns:
            if column in worded and (lines := each.lines(column)):
                entries[column] = _wrapped(folio, lines, each.start(column), edges[column])
            elif own := each.own[column]:
                entries[column] = Entry(folio, own)
        used = {cell for entry in entries.values() for cell in entry.cells}
        if rest := [cell for cell in each.others if cell.is_wordy and cell not in used]:
            lines = [[cell] for cell in rest]
            entries[loose] = Entry(folio, rest) if worded else _wrapped(folio, lines, 0, page_edge)
        rows.append(Row(entries, each.record.is_full, each.record.line))
    if not worded and (starts := [row.entries[loose].cells[0] for row in rows if loose in row.entries]):
        loose.headings = nearest(columns, starts[0].words[0].box).headings
    return Grid(folio, block, columns, loose, rows)


class _Placed:
    """A record's cells by column."""

    def __init__(self, record: Record, columns: Sequence[Column]) -> None:
        self.record = record
        self.own: dict[Column, list[Cell]] = defaultdict(list)
        for column, cell in (pair for c in record.line.cells for pair in _parted(c, columns)):
            self.own[column].append(cell)
        self.others = [cell for line in (*record.above, *record.below) for cell in line.cells]
        self._columns = {cell: nearest(columns, cell.words[0].box) for cell in self.others}

    def lines(self, column: Column) -> list[list[Cell]]:
        lines = [*self._in(self.record.above, column), self.own[column]]
        return [line for line in (*lines, *self._in(self.record.below, column)) if line]

    def start(self, column: Column) -> int:
        """Which line surely is of the cell. With as many below, those above are its start."""
        above, below = (self._in(lines, column) for lines in (self.record.above, self.record.below))
        if not (self.own[column] and above and below) or len(above) > len(below):
            return len(above) if self.own[column] else 0
        own = self.own[column][0].box
        rise, drop = own.center[1] - above[-1][0].box.center[1], below[0][0].box.center[1] - own.center[1]
        return 0 if rise < 1.2 * drop else len(above)

    def _in(self, lines: Sequence[Line], column: Column) -> list[list[Cell]]:
        cells = ([cell for cell in line.cells if self._columns[cell] is column] for line in lines)
        return [line for line in cells if line]


def _parted(cell: Cell, columns: Sequence[Column]) -> Iterator[tuple[Column, Cell]]:
    """Cells that were run together. Words that merely run over their column stay in it."""
    owners: list[Column] = []
    for word in cell.words:
        owner = nearest(columns, word.box)
        is_start = abs(word.box.x0 - owner.box.x0) < cell.box.height and not owner.is_figures
        is_moved = is_start or (word.is_figure and overlap(word.box, owner.box) > 0)
        owners.append(owner if is_moved or not owners else owners[-1])
    for owner, pairs in groupby(zip(owners, cell.words, strict=True), lambda pair: pair[0]):
        yield owner, Cell(tuple(word for _, word in pairs))


def _edge(column: Column, columns: Sequence[Column], placed: Sequence[_Placed]) -> float:
    """Where its text would have to wrap."""
    ends = [line[-1].box.x1 for each in placed for line in each.lines(column)]
    later = [each.box.x0 for each in columns if each.box.x0 > column.box.x0]
    if not later:
        return max(ends, default=column.box.x1)
    least = min(later) - _GUTTER * median(each.record.line.height for each in placed)
    return max([least, *(end for end in ends if end < min(later))])


def _wrapped(folio: Folio, lines: Sequence[Sequence[Cell]], at: int, edge: float) -> Entry:
    """The lines that run on into one line, and from it."""
    joins = [_runs_on(upper, lower, edge) for upper, lower in pairwise(lines)]
    start, end = at, at + 1
    while start and joins[start - 1]:
        start -= 1
    while end < len(lines) and joins[end - 1]:
        end += 1
    return Entry(folio, [cell for line in lines[start:end] for cell in line], len(lines) == 1)


def _runs_on(upper: Sequence[Cell], lower: Sequence[Cell], edge: float) -> bool:
    """Text wraps where its next word has no room. A note starts a line though there was room."""
    last, first = upper[-1], lower[0]
    height = max(last.box.height, first.box.height)
    if first.box.center[1] - last.box.center[1] > 2.2 * height or _LABELLED.match(first.text):
        return False
    if last.text[-1] in ",-/&":
        return True
    pitch = (first.box.width / len(first.text)) / (last.box.width / len(last.text) or 1)
    is_smaller = pitch < 0.87 and first.box.height < 0.92 * last.box.height and len(first.text) > 8
    room = edge - last.box.x1 - first.words[0].box.width - height / 3
    return room < (2 * height if first.text[0].islower() else 0) and not is_smaller
