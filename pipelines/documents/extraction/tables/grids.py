"""A block as rows and columns, with wrapped text joined and set apart from notes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, pairwise, takewhile
from statistics import median

from .....models.ocr import UNSPACED
from ....boxes import Box
from ....pages.spans import Span
from ..folios import Folio
from .blocks import Block, blocks_of
from .columns import Column, columns_of, nearest
from .lines import Cell, Line, letters_in, overlap
from .records import Record

_LABELLED = re.compile(r"\w[^\s:]*(?: [^\s:]+){0,2} ?:(?!\d\d)")
_BROKEN = re.compile(rf"(?<=\w-)\n|(?<=[{UNSPACED}])\n(?=[{UNSPACED}])")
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
        return _BROKEN.sub("", "\n".join(cell.text for cell in self.cells)).replace("\n", " ")

    @property
    def is_exact(self) -> bool:
        return all(cell.piece.run.source == "text_layer" for cell in self.cells)


@dataclass(frozen=True, eq=False)
class Row:
    entries: dict[Column, Entry]
    is_full: bool
    line: Line

    @cached_property
    def size(self) -> int:
        """Its cells, but for the words on lines of their own."""
        return sum(column.box.width > 0 for column in self.entries)

    def text(self, column: Column) -> str:
        return self.entries[column].text if column in self.entries else ""

    def moved(self, columns: dict[Column, Column]) -> "Row":
        return replace(self, entries={columns.get(c, c): each for c, each in self.entries.items()})


@dataclass(frozen=True, eq=False)
class Grid:
    folio: Folio
    block: Block
    columns: Sequence[Column]
    loose: Column  # for the words on lines of their own
    rows: Sequence[Row]

    @property
    def caption(self) -> str:
        """The line over it, if that is a few words."""
        last = self.block.before[-1] if self.block.before else None
        return last.text if last and len(last.words) <= 6 and not last.figures else ""


def grids_of(folio: Folio, lines: Sequence[Line]) -> list[Grid]:
    return [_grid_of(folio, block) for block in blocks_of(lines)]


def _grid_of(folio: Folio, block: Block) -> Grid:
    columns, loose = columns_of(block), Column(Box(0, 0, 0, 0))
    placed = [_Placed(record, columns) for record in block.records]
    full = [each for each in placed if each.record.is_full]
    worded = [column for column in columns if _is_worded(column, full)]
    edges = {column: _edge(column, columns, full) for column in columns}
    page_edge = max(column.box.x1 for column in columns)
    rows = []
    for each in placed:
        entries: dict[Column, Entry] = {}
        for column in columns:
            if column in worded and (lines := each.lines(column)):
                entries[column] = _wrapped(folio, lines, edges[column])
            elif own := each.own[column]:
                entries[column] = Entry(folio, own)
        used = {cell for entry in entries.values() for cell in entry.cells}
        if rest := [cell for cell in each.others if cell.is_wordy and cell not in used]:
            lines = [[cell] for cell in rest]
            entries[loose] = Entry(folio, rest) if worded else _wrapped(folio, lines, page_edge)
        rows.append(Row(entries, each.record.is_full, each.record.line))
    starts = [row.entries[loose].cells[0] for row in rows if loose in row.entries]
    if starts and not worded:  # they are the items' words, so the headings over them are theirs
        under = [column for column in columns if overlap(column.box, starts[0].box) > 0]
        loose.headings = [cell for column in under for cell in column.headings]
    return Grid(folio, block, columns, loose, rows)


class _Placed:
    """A record's cells by column."""

    def __init__(self, record: Record, columns: Sequence[Column]) -> None:
        self.record = record
        self.own: dict[Column, list[Cell]] = defaultdict(list)
        for column, cell in (pair for c in record.line.cells for pair in _parted(c, columns)):
            self.own[column].append(cell)
        lines = *record.above, *record.below
        self.others = {c: nearest(columns, c.words[0].box) for line in lines for c in line.cells}

    def lines(self, column: Column) -> list[list[Cell]]:
        def within(lines: Sequence[Line]) -> list[list[Cell]]:
            return [[c for c in line.cells if self.others[c] is column] for line in lines]

        lines = *within(self.record.above), self.own[column], *within(self.record.below)
        return [line for line in lines if line]


def _is_worded(column: Column, placed: Sequence[_Placed]) -> bool:
    """Whether it holds more than units or marks."""
    firsts = (each.own[column] or chain(*each.lines(column)[:1]) for each in placed)
    texts = {cell.text for cells in firsts for cell in cells}
    return not column.is_figures and sum(map(letters_in, texts)) > 3 * len(placed)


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


def _wrapped(folio: Folio, lines: Sequence[Sequence[Cell]], edge: float) -> Entry:
    """The first line, and those that it runs on into."""
    pairs = takewhile(lambda pair: runs_on(*pair, edge), pairwise(lines))
    is_plain = len(lines) == 1 and not any(":" in cell.text for cell in lines[0])  # or a note's
    return Entry(folio, [*lines[0], *(cell for _, line in pairs for cell in line)], is_plain)


def runs_on(upper: Sequence[Cell], lower: Sequence[Cell], edge: float) -> bool:
    """Text wraps where its next word has no room. A note does not, or is in smaller print."""
    last, first = upper[-1], lower[0]
    height = max(last.box.height, first.box.height)
    if first.box.y0 - last.box.y0 > 2.2 * height or _LABELLED.match(first.text):
        return False
    room = edge - last.box.x1 - first.words[0].box.width - height / 3
    pitch = (first.box.width / len(first.text)) / (last.box.width / len(last.text) or 1)
    is_smaller = pitch < 0.87 and first.box.height < 0.92 * last.box.height
    return (room < 0 and not is_smaller) or last.text[-1] in ",-/&"
