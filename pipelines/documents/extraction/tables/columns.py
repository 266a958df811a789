"""A block's columns, from the white channels between its words, and their headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ....boxes import Box
from .blocks import Block
from .lines import Cell, Line, Word, misalignment, overlap
from .shapes import key_of

_STRAYS = 8  # one line in so many may run over a channel
_COUNT = re.compile(r"\d{1,3}[xX]?")


@dataclass(eq=False)
class Column:
    box: Box  # with its headings. Only its sides count.
    is_figures: bool = False
    headings: list[Cell] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.body = self.box

    @property
    def heading(self) -> str:
        return " ".join(cell.text for cell in sorted(self.headings, key=lambda cell: cell.box.y0))

    def add(self, heading: Cell) -> None:
        self.headings.append(heading)
        self.box = Box.union([self.box, heading.box])


def columns_of(block: Block) -> list[Column]:
    lines = list(_models(block))
    header = sorted(block.header, key=lambda line: -len(line.cells))
    boxes: list[Box] = []
    for strip in _strips(lines):
        if boxes and not _is_own(strip, boxes[-1], lines, header):
            boxes[-1] = Box.union([boxes[-1], strip])
        else:
            boxes.append(strip)
    columns = []
    for box in boxes:
        cells = [Cell(own) for line in lines for c in line.cells if (own := _within(c.words, box))]
        columns.append(Column(box, 2 * sum(cell.is_figure for cell in cells) > len(cells)))
    for line in header:
        _name(columns, line)
    return columns


def _models(block: Block) -> Iterator[Line]:
    """Its seed, and its full lines up to the first that may be a sum."""
    total, is_summed = 0, False
    for line, is_full in ((record.line, record.is_full) for record in block.records):
        digits = int(re.sub(r"\D", "", key_of(line).text)[:18] or 0) if line.figures else 0
        is_summed |= 0 < total == digits
        total += digits
        if line is block.seed or (is_full and not is_summed):
            yield line


def nearest(columns: Sequence[Column], box: Box) -> Column:
    """A wide heading draws nothing away from the column whose cells are there."""
    return max(columns, key=lambda c: (max(overlap(c.body, box), 0), overlap(c.box, box)))


def _within(words: Sequence[Word], box: Box) -> tuple[Word, ...]:
    return tuple(word for word in words if overlap(word.box, box) > 0)


def _strips(lines: Sequence[Line]) -> list[Box]:
    """What lies between the channels, be they as narrow as a space."""
    boxes, times = [word.box for line in lines for word in line.words], len(lines) // _STRAYS
    edges = sorted([(b.x0 + 0.5, 1) for b in boxes] + [(max(b.x1, b.x0 + 1), -1) for b in boxes])
    strips, depth, start = [], 0, 0.0
    for x, step in edges:
        depth += step
        if step > 0 and depth == times + 1:
            start = x
        elif step < 0 and depth == times:
            strips.append(Box(start, 0, x, 0))
    return strips


def _is_own(strip: Box, left: Box, lines: Sequence[Line], header: Sequence[Line]) -> bool:
    """Whether a strip starts a column, or goes on with that on its left."""
    filled = [(line, own[0]) for line in lines if (own := _within(line.words, strip))]
    starts = sum(any(cell.words[0] is word for cell in line.cells) for line, word in filled)
    if 2 * len(filled) < len(lines):  # a sparse column, or the ends of long texts
        return 2 * starts > len(filled)
    if 4 * starts >= len(filled):
        # What is on the left may be only the starts of cells that reach further out.
        lefts = [line for line in lines if _within(line.words, left)]
        is_joined = len(lefts) == len(filled) - starts
        return not (is_joined and header)
    # No more than a space parts the two, so it takes their headings, or figures on the left.
    before = [word for line, _ in filled for word in _within(line.words, left)]
    if not header:
        is_first = all(line.words[1:2] == [word] for line, word in filled) and len(filled) > 1
        is_worded = 2 * sum(line.cells[0].is_wordy for line in lines) >= len(lines)
        return is_first and is_worded and all(_COUNT.fullmatch(word.piece.text) for word in before)
    is_figure = all(word.is_figure for word in before)
    headings = [cell.box for line in header for cell in line.cells]
    is_headed = any(overlap(box, strip) > 0 > overlap(box, left) for box in headings)
    is_left_headed = any(overlap(box, left) > 0 > overlap(box, strip) for box in headings)
    words = (word.box for line in header for word in line.words[1:])
    is_flush = any(abs(box.x0 - strip.x0) < lines[0].height / 3 for box in words)
    return (is_left_headed and (is_headed or is_figure)) or (is_figure and is_flush)


def _name(columns: list[Column], line: Line) -> None:
    """A heading over no cells goes to a neighbour that has none, or else its column is empty."""
    stray, parts = [], []
    for cell in line.cells:
        if all(overlap(column.box, cell.box) <= 0 for column in columns):
            stray.append(cell)
            continue
        owners = groupby(cell.words, lambda word: _under(columns, word.box))
        parts += [(column, Cell(tuple(words))) for column, words in owners]
    for column, part in parts:
        column.add(part)
    pairs = [(cell, column) for cell in stray for column in _neighbours(columns, cell)]
    for cell, column in sorted(pairs, key=lambda pair: -overlap(pair[0].box, pair[1].box)):
        if cell in stray and not column.headings:
            column.add(cell)
            stray.remove(cell)
    columns += [Column(cell.box, headings=[cell]) for cell in stray]
    columns.sort(key=lambda column: column.box.x0)


def _under(columns: Sequence[Column], heading: Box) -> Column:
    """Of several that it lies over, that with which it is flush."""
    under = [column for column in columns if overlap(column.box, heading) > 0]
    under = under or [nearest(columns, heading)]
    return min(under, key=lambda column: misalignment(column.box, heading))


def _neighbours(columns: Sequence[Column], cell: Cell) -> Sequence[Column]:
    at = sum(column.box.x0 < cell.box.x0 for column in columns)
    return columns[max(at - 1, 0) : at + 1]
