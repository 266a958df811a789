"""A block's columns, from the white channels between its words, and their headings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ....boxes import Box
from .blocks import Block
from .lines import Cell, Line, Word, overlap

_STRAYS = 8  # one line in so many may run over a channel


@dataclass(eq=False)
class Column:
    box: Box  # only its sides count
    is_figures: bool = False
    headings: list[Cell] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return " ".join(cell.text for cell in sorted(self.headings, key=lambda cell: cell.box.y0))

    def add(self, heading: Cell) -> None:
        self.headings.append(heading)
        self.box = Box.union([self.box, heading.box])


def columns_of(block: Block) -> list[Column]:
    lines = [record.line for record in block.records if record.is_full]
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
        columns.append(Column(box, 2 * sum(cell.is_figure for cell in cells) > len(cells)))
    for line in header:
        _name(columns, line)
    return columns


def nearest(columns: Sequence[Column], box: Box) -> Column:
    return max(columns, key=lambda column: overlap(column.box, box))


def _within(words: Sequence[Word], box: Box) -> tuple[Word, ...]:
    return tuple(word for word in words if box.x0 <= word.box.center[0] <= box.x1)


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
    pairs = [(_within(line.words, left), _within(line.words, strip), line) for line in lines]
    both = [(a[-1], b[0], line) for a, b, line in pairs if a and b]
    breaks = sum(any(cell.words[0] is b for cell in line.cells) for _, b, line in both)
    headings = [cell.box for line in header for cell in line.cells]
    is_headed = any(overlap(box, strip) > 0 > overlap(box, left) for box in headings)
    is_common = 2 * len(both) >= len(lines)
    if breaks == len(both):
        return is_common or is_headed or all(b[0].is_figure for _, b, _ in pairs if b)
    if not is_common:
        return False
    height = lines[0].height
    if 4 * breaks >= len(both):
        return True
    if is_headed and any(overlap(box, left) > 0 > overlap(box, strip) for box in headings):
        return True
    # A count before words, with only a space between.
    if not all(a.piece.text.isdigit() and not b.is_figure for a, b, _ in both):
        return False
    if header:
        starts = (word.box.x0 for line in header for word in line.words[1:])
        return any(abs(x - strip.x0) < height / 2 for x in starts)
    is_count = all(len(a) == 1 and len(a[0].piece.text) < 3 for a, _, _ in pairs if a)
    return is_second and is_count and all(line.is_wordy for line in lines) and len(lines) > 1


def _name(columns: list[Column], line: Line) -> None:
    """A heading over no cells goes to a neighbour that has none, or else its column is empty."""
    stray, parts = [], []
    for cell in line.cells:
        if all(overlap(column.box, cell.box) <= 0 for column in columns):
            stray.append(cell)
            continue
        owners = groupby(cell.words, lambda word: nearest(columns, word.box))
        own = [(column, Cell(tuple(words))) for column, words in owners]
        is_shared = all(overlap(column.box, part.box) > 0 for column, part in own)
        parts += own if is_shared else [(nearest(columns, cell.box), cell)]
    for column, part in parts:
        column.add(part)
    for cell in stray:
        at = sum(column.box.x0 < cell.box.x0 for column in columns)
        if bare := [each for each in columns[max(at - 1, 0) : at + 1] if not each.headings]:
            # Words start where their heading does, or before; figures may end far beyond theirs.
            is_next = bare[-1].is_figures and bare[-1].box.x0 > cell.box.x0
            (bare[-1] if is_next else nearest(bare, cell.box)).add(cell)
        else:
            columns.insert(at, Column(cell.box, headings=[cell]))
