"""A block's columns, from the white channels between its words, and their headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ....boxes import Box
from .blocks import Block
from .lines import Cell, Line, Word, decimals_in, misalignment, overlap
from .shapes import key_of

_STRAYS = 8  # one line in so many may run over a channel


@dataclass(eq=False)
class Column:
    box: Box  # with its headings. Only its sides count.
    is_figures: bool = False
    is_numbers: bool = False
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
        if boxes and not _is_own(strip, boxes[-1], lines, header, is_second=len(boxes) == 1):
            boxes[-1] = Box.union([boxes[-1], strip])
        else:
            boxes.append(strip)
    columns = []
    for box in boxes:
        cells = [Cell(own) for line in lines for c in line.cells if (own := _within(c.words, box))]
        figures, numbers = sum(c.is_figure for c in cells), sum(c.is_number for c in cells)
        columns.append(Column(box, 2 * figures > len(cells), 2 * numbers > len(cells)))
    for line in header:
        _name(columns, line)
    return columns


def _models(block: Block) -> Iterator[Line]:
    """Its full lines. From the first that may be a sum, only those as rich as any."""
    total, is_summed, shape = 0, False, [cell.is_figure for cell in block.seed.cells]
    for line, is_full in ((record.line, record.is_full) for record in block.records):
        digits = int(re.sub(r"\D", "", key_of(line).text)[:18] or 0) if line.figures else 0
        is_summed |= 0 < total == digits
        total += digits
        is_rich = line is block.seed or (
            len(shape) > 2 and shape == [c.is_figure for c in line.cells]
        )
        if is_full and (is_rich or not is_summed):
            yield line


def nearest(columns: Sequence[Column], box: Box) -> Column:
    """A wide heading draws nothing away from the column whose cells are there."""
    return max(columns, key=lambda c: (max(overlap(c.body, box), 0), overlap(c.box, box)))


def _within(words: Sequence[Word], box: Box) -> tuple[Word, ...]:
    return tuple(word for word in words if overlap(word.box, box) > 0)


def _strips(lines: Sequence[Line]) -> list[Box]:
    """What lies between the channels, be they as narrow as a space."""
    dense = _covered([word.box for line in lines for word in line.words], len(lines) // _STRAYS)
    cells = (cell.box for line in lines for cell in line.cells)
    rare = [box for box in cells if all(overlap(box, strip) <= 0 for strip in dense)]
    return _covered([*dense, *rare], 0)


def _covered(boxes: Sequence[Box], times: int) -> list[Box]:
    """Where more than so many lie over each other."""
    edges = sorted([(b.x0 + 0.5, 1) for b in boxes] + [(max(b.x1, b.x0 + 1), -1) for b in boxes])
    strips, depth, start = [], 0, 0.0
    for x, step in edges:
        depth += step
        if step > 0 and depth == times + 1:
            start = x
        elif step < 0 and depth == times:
            strips.append(Box(start, 0, x, 0))
    return strips


def _is_own(
    strip: Box, left: Box, lines: Sequence[Line], header: Sequence[Line], is_second: bool
) -> bool:
    """Whether a strip starts a column, or goes on with that on its left."""
    sides = [(_within(line.words, left), _within(line.words, strip), line) for line in lines]
    firsts = [(own[0], line) for _, own, line in sides if own]
    starts = sum(any(cell.words[0] is word for cell in line.cells) for word, line in firsts)
    headings = [cell.box for line in header for cell in line.cells]
    is_headed = any(overlap(box, strip) > 0 > overlap(box, left) for box in headings)
    is_left_headed = any(overlap(box, left) > 0 > overlap(box, strip) for box in headings)
    if 2 * len(firsts) < len(lines):  # a sparse column, or the ends of long texts
        is_named = any(left.x1 < box.x0 < strip.x1 for box in headings) or is_headed
        is_amounts = all(decimals_in(word.piece.text) for word, _ in firsts)
        is_aside = not header and all(a[-1].is_figure for a, b, _ in sides if a and b)
        return 2 * starts > len(firsts) and (is_named or is_amounts or is_aside)
    both = [(a, b) for a, b, _ in sides if a and b]
    if 4 * starts >= len(firsts):
        # What is on the left may be only the starts of cells that reach further out.
        is_joined = len(both) == len(firsts) - starts == sum(bool(a) for a, _, _ in sides)
        return is_left_headed or not (is_joined and header)
    if not both or len(both) < len(firsts):
        return False
    # Cells with only a space between them, in every line.
    is_figure = all(
        len(a) == 1 and a[0].is_figure and b[0].piece.text[0].isalnum() for a, b in both
    )
    is_count = is_figure and all(b[0].piece.text[0].isalpha() for _, b in both)
    if header:
        words = (word.box for line in header for word in line.words[1:])
        is_flush = any(abs(box.x0 - strip.x0) < lines[0].height / 3 for box in words)
        is_over = any(
            overlap(word.box, left) > -lines[0].height for line in header for word in line.words
        )
        return (is_left_headed and (is_count or is_headed)) or (is_figure and is_flush and is_over)
    is_short = all(
        a[0].piece.text.rstrip("xX").isdigit() and len(a[0].piece.text) < 4 for a, _ in both
    )
    is_worded = 2 * sum(line.cells[0].is_wordy for line in lines) >= len(lines) > 1
    return is_second and is_count and is_short and is_worded


def _name(columns: list[Column], line: Line) -> None:
    """A heading over no cells goes to a neighbour that has none, or else its column is empty."""
    stray, parts = [], []
    for cell in line.cells:
        if all(overlap(column.box, cell.box) <= 0 for column in columns):
            stray.append(cell)
            continue
        owners = groupby(cell.words, lambda word: _under(columns, word.box))
        own = [(column, Cell(tuple(words))) for column, words in owners]
        is_shared = all(overlap(column.box, part.box) > 0 for column, part in own)
        parts += own if is_shared else [(_under(columns, cell.box), cell)]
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
