"""A page as level lines of cells, wherever its reader happened to end a run of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from .....models.ocr import UNSPACED
from ....boxes import Box
from ....pages.spans import Piece
from ....pages.words import Layout, Run

# In heights of the print.
TIGHT = 1.75  # from one line of a cell to the next
_SPACE = 0.75  # the widest, that of a typewriter
_WIDE = 0.45  # more than a space, between two cells
_LEVEL = 0.7  # a cell in the middle of a tall row lies half a line from its neighbour's lines
_TAILS = 1.4  # letters that rise and hang make a line so much taller than most words

_SLOPES = sorted(np.linspace(-0.012, 0.012, 13), key=abs)  # what levelling a page may leave
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
# Leaders, rules, and the sign in "2 x 1.50", which all part two cells.
_PARTING = re.compile(
    r"[._·…=*-]{3,}|\||(?<=\d) ?[xX\u00d7*@] ?(?=\d+[.,]\d\d)|(?<=\d[.,]\d\d) ?[xX\u00d7*] ?(?=\d)"
)
YEAR = re.compile(r"(?<![\d.,/-])(?:19|20)\d\d(?![\d.,/-])")
_GROUPS = re.compile(r"^\W*\d{1,3} \d{3}(?:[.,]\d+)?\W*$")
_DECIMALS = re.compile(r"(?<![\d.,])\d+(?:[.,]\d{3})*[.,](\d{1,2}|\d{4})(?![.,]?\d)")
_NUMBER = re.compile(r"\d+(?:[.,'\u2019\s]\d{3}(?!\d))*(?:[.,]\d+)?")


def letters_in(text: str) -> int:
    """A Chinese character says as much as three."""
    return sum(map(str.isalpha, text)) + 2 * len(re.findall(f"[{UNSPACED}]", text))


def decimals_in(text: str) -> int:
    return len(found[1]) if (found := _DECIMALS.search(text)) else 0


def is_figure(text: str) -> bool:
    """A number, a date or a code, perhaps with its unit."""
    digits, letters, words = sum(map(str.isdigit, text)), letters_in(text), text.split()
    is_dated = len(words) <= 4 and digits >= 5 and YEAR.search(text) is not None
    has_unit = text[:1].isdigit() and len(words) <= 2 and letters <= 7
    return (digits > 0 and letters <= min(digits, 5)) or is_dated or has_unit


def overlap(a: Box, b: Box) -> float:
    """Across the page. Below zero, it is the gap between them."""
    return min(a.x1, b.x1) - max(a.x0, b.x0)


def misalignment(a: Box, b: Box) -> float:
    """By their left sides, right sides or middles, whichever agree best."""
    return min(abs(a.x0 - b.x0), abs(a.x1 - b.x1), abs(a.center[0] - b.center[0]))


class Word(NamedTuple):
    piece: Piece
    box: Box  # as it would lie on a level page
    is_figure: bool


@dataclass(frozen=True, eq=False)
class Cell:
    """Words of one run with no wide gap."""

    words: tuple[Word, ...]

    @cached_property
    def piece(self) -> Piece:
        return self.words[0].piece._replace(end=self.words[-1].piece.end)

    @property
    def text(self) -> str:
        return self.piece.text

    @cached_property
    def box(self) -> Box:
        return Box.union(word.box for word in self.words)

    @cached_property
    def is_figure(self) -> bool:
        return is_figure(self.text)

    @cached_property
    def is_number(self) -> bool:
        """One number, and not a date or a range."""
        return self.is_figure and len(_NUMBER.findall(self.text)) == 1

    @cached_property
    def decimals(self) -> int:
        return decimals_in(self.text) * self.is_number

    @cached_property
    def is_wordy(self) -> bool:
        return not self.is_figure and letters_in(self.text) > 2


@dataclass(frozen=True, eq=False)
class Line:
    cells: Sequence[Cell]  # from left to right
    height: float  # of the print: the unit of every distance
    top: float  # of its highest cell. Tops vary less than feet, which commas and tails pull down.
    last_top: float  # of its lowest

    @classmethod
    def of(cls, cells: Sequence[Cell], least_height: float) -> Self:
        height = max(least_height, median(cell.box.height for cell in cells) / _TAILS)
        tops = [cell.box.y0 for cell in cells]
        return cls(sorted(cells, key=lambda cell: cell.box.x0), height, min(tops), max(tops))

    @cached_property
    def words(self) -> list[Word]:
        return [word for cell in self.cells for word in cell.words]

    @cached_property
    def figures(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.is_figure]

    @cached_property
    def amounts(self) -> list[Word]:
        """Its numbers with decimals."""
        return [word for word in self.words if decimals_in(word.piece.text)]

    @cached_property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    def pitch_to(self, lower: "Line") -> float:
        return (lower.top - self.last_top) / max(self.height, lower.height)


def lines_of(layout: Layout) -> list[Line]:
    if not layout.runs:
        return []
    height = median(token.box.height for token in layout.tokens) or 1
    level = [run for run in layout.runs if run.box.height < max(run.box.width, 3 * height)]
    slope = _slope([run for run in level if run.source == "ocr"], height)
    runs = [_signed(list(_words(run, slope)), height) for run in level]
    gaps = [b.box.x0 - a.box.x1 for words in runs for a, b in pairwise(words)]
    space = min(median(gaps or [0]) / height, _SPACE)
    cells = [cell for words in runs for cell in _cells(words, space, height)]
    return _unstaggered([Line.of(group, height) for group in _level_groups(cells, height)])


def _level_groups(cells: Sequence[Cell], height: float) -> list[list[Cell]]:
    groups: list[list[Cell]] = []
    for cell in sorted(cells, key=lambda cell: cell.box.y0):
        if groups and _is_beside(cell, groups[-1], height):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return groups


def _unstaggered(lines: list[Line]) -> list[Line]:
    """A row's last figure may stand a line below its others, as at the foot of a tall cell."""
    rich = [line for line in lines if len(line.figures) > 1 and len(line.cells) > 2]
    for at, (upper, lower) in enumerate(pairwise(lines)):
        *rest, last = lower.cells
        # Were it a column of the rows' own lines, some of them would fill it.
        ends = (line.cells[-1].box.x1 for line in rich if _is_like(line, upper))
        is_next = upper in rich and last.decimals and upper.pitch_to(lower) < TIGHT
        if is_next and max(ends) < last.box.x0:
            lines[at] = replace(upper, cells=[*upper.cells, last])
            lines[at + 1] = replace(lower, cells=rest)
    return [line for line in lines if line.cells]


def _is_like(a: Line, b: Line) -> bool:
    flush = sum(any(abs(x.box.x0 - y.box.x0) < a.height / 2 for y in b.cells) for x in a.cells)
    return flush > 1 and len(a.cells) >= len(b.cells)


def _slope(runs: Sequence[Run], height: float) -> float:
    """That at which the most words are level with each other."""
    x, y = np.array([token.box.center for run in runs for token in run.tokens]).reshape(-1, 2).T

    def level_pairs(slope: float) -> int:
        at = np.sort(y - slope * x)
        return sum(int(at.searchsorted(at + reach * height).sum()) for reach in (0.1, 0.2, 0.3))

    return float(max(_SLOPES, key=level_pairs))


def _words(run: Run, slope: float) -> Iterator[Word]:
    for word in _WORD.finditer(_PARTING.sub(lambda sign: " " * len(sign[0]), run.text)):
        box = run.box_of(*word.span())
        x, y = box.center
        yield Word(Piece(run, *word.span()), box.moved(slope * y, -slope * x), is_figure(word[0]))


def _signed(words: Sequence[Word], height: float) -> list[Word]:
    """A sign that stands alone, as a currency's does, is part of the nearer word.

    So are the thousands before a narrow space.
    """
    gaps = [height, *(b.box.x0 - a.box.x1 for a, b in pairwise(words)), height]
    is_sign = [not any(map(str.isalnum, word.piece.text)) for word in words]
    joined: list[Word] = []
    for at, word in enumerate(words):
        before, after = gaps[at] - height / 10 * words[at - 1].is_figure, gaps[at + 1]
        follows = is_sign[at] and before <= after
        is_led = at and is_sign[at - 1] and joined[-1] is words[at - 1]
        pair = f"{words[at - 1].piece.text} {word.piece.text}"
        is_group = gaps[at] < _WIDE * height and _GROUPS.search(pair)
        if at and gaps[at] < _SPACE * height and (follows or is_led or is_group):
            piece = joined[-1].piece._replace(end=word.piece.end)
            word = Word(piece, Box.union([joined.pop().box, word.box]), is_figure(piece.text))
        joined.append(word)
    return joined


def _cells(words: Sequence[Word], space: float, height: float) -> Iterator[Cell]:
    start = 0
    for end in range(1, len(words) + 1):
        if end == len(words) or _are_apart(words[end - 1], words[end], space, height):
            if any(map(str.isalnum, (cell := Cell(tuple(words[start:end]))).text)):
                yield cell
            start = end


def _are_apart(a: Word, b: Word, space: float, height: float) -> bool:
    is_wide = b.box.x0 - a.box.x1 > (space + _WIDE) * max(height, a.box.height, b.box.height)
    are_amounts = bool(decimals_in(a.piece.text) and decimals_in(b.piece.text))
    return is_wide or are_amounts or bool(a.piece.run.text[a.piece.end : b.piece.start].strip())


def _is_beside(cell: Cell, others: Sequence[Cell], height: float) -> bool:
    drop = cell.box.y0 - others[0].box.y0
    is_under = any(overlap(cell.box, other.box) > height / 2 for other in others)
    if is_under:
        return drop < _LEVEL / 2 * height
    is_with_last = cell.box.y0 - others[-1].box.y0 < height / 5
    return drop < _LEVEL * height or is_with_last
