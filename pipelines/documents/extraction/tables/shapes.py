"""How a line compares with a table's model line, its seed."""

from itertools import product
from typing import Literal

from .lines import YEAR, Cell, Line, decimals_in, letters_in, misalignment, overlap

# A full line has the table's shape. A part has little more than its last figure, as a sum has.
Fit = Literal["full", "part", "loose", "heading"]

_LONGEST = 30  # letters of a heading


def fit_of(line: Line, seed: Line) -> Fit:
    shares = {cell: share_of(line, cell) for cell in seed.cells}
    share = sum(shares.values()) / len(shares)
    if not seed.figures:
        return "full" if len(line.cells) > 1 and share > 0.6 else "loose"
    met = [cell for cell in seed.figures if shares[cell] == 1]
    if not (met or line.amounts) or are_years(line) > are_years(seed):
        return "heading" if is_heading(line, seed, 0.6) else "loose"
    if len(line.words) == 1:
        return "loose"
    key = key_of(seed)
    # An amount in a column that the seed leaves empty will do too, as a credit does for a debit.
    is_keyed = key in met or any(
        own.decimals and all(overlap(own.box, cell.box) < 0 for cell in seed.cells)
        for own in line.figures
    )
    if met and share >= (0.6 if is_keyed else 0.75):
        return "full"
    if key.decimals:
        is_keyed = any(word.box.x1 > key.box.x0 for word in line.amounts)
    return "part" if is_keyed else "loose"


def key_of(line: Line) -> Cell:
    """Its last amount, or else its last number or figure."""
    return max(reversed(line.figures), key=lambda cell: (cell.decimals > 0, cell.is_number))


def share_of(line: Line, cell: Cell) -> float:
    """1 if the line has a cell like this one in its place, and a half if it has another sort."""
    reach = line.height
    near = [own for own in line.cells if overlap(own.box, cell.box) > -reach / 2]
    aligned = [own for own in near if misalignment(own.box, cell.box) <= reach]
    if not cell.is_figure:
        return 1 if aligned else 0.5 * bool(near)
    if any(own.is_figure and own.is_number == cell.is_number for own in aligned):
        return 1
    # Its cells may have been run together, so its words count too, unless it is prose.
    words = [word for own in near for word in own.words if len(line.cells) > 1 or cell.decimals]
    for word, model in product(words if cell.is_number else (), cell.words):
        is_like = (decimals_in(word.piece.text) > 0) == (cell.decimals > 0)
        is_like = is_like and word.is_figure and model.is_figure
        if is_like and misalignment(word.box, model.box) <= reach / 3:
            return 1
    return 0.5 * any(own.box.width < cell.box.width + 4 * reach for own in aligned)


def is_heading(line: Line, seed: Line, least: float) -> bool:
    """Whether it has words over that share of the seed's cells."""

    def is_short(cell: Cell) -> bool:
        count = sum(overlap(cell.box, own.box) > 0 for own in seed.cells)  # it may be several
        return 1 < letters_in(cell.text) < _LONGEST * max(count * 0.7, 1) and ": " not in cell.text

    words = [cell for cell in line.cells if not cell.is_figure and is_short(cell)]
    if not seed.figures:  # a header that was aligned with its rows is the first of them
        return len(words) == len(seed.cells) > 2
    if are_years(line) > are_years(seed):
        return True
    headed = [c for c in seed.cells if any(overlap(c.box, w.box) > -2 * line.height for w in words)]
    is_enough = min(2 * len(words), len(headed)) >= least * len(seed.cells)
    return is_enough and len(words) > max(2 * len(line.figures), 1)


def are_years(line: Line) -> bool:
    return len(line.figures) > 1 and all(YEAR.search(cell.text) for cell in line.figures)
