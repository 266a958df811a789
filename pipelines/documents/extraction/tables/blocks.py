"""Stretches of a page in which lines of one shape recur, each with the lines that go with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product, takewhile
from typing import Literal

from ....boxes import Box
from .lines import TIGHT, YEAR, Cell, Line, decimals_in, letters_in, overlap

# A full line has the table's shape. A part has little more than its last figure, as a sum has.
Fit = Literal["full", "part", "loose", "heading"]

# In heights of the print.
_FAR = 6  # from a table's last line to what is beyond it
_CLEARLY = 0.3  # by which one gap is wider than another

_MOST_LOOSE, _MOST_HEADINGS = 12, 4  # lines in a row


@dataclass(frozen=True)
class Record:
    line: Line
    is_full: bool
    above: Sequence[Line]
    below: Sequence[Line]


@dataclass(frozen=True)
class Block:
    before: Sequence[Line]  # the page's other lines
    header: Sequence[Line]
    records: Sequence[Record]
    seed: Line  # the richest of their lines
    after: Sequence[Line]


def blocks_of(lines: Sequence[Line]) -> list[Block]:
    """Each grows from its richest line. They come from the top down."""
    taken: set[int] = set()
    blocks = []

    def richness(at: int) -> tuple[bool, bool, int, float]:
        line = lines[at]
        near = [] if line.figures else lines[max(at - 1, 0) : at + 2]  # so that it is no header
        support = sum(_share(other, cell) for other in near for cell in line.cells)
        is_headed = bool(line.figures) and any(
            _is_heading(over, line, 0.75) and len(over.cells) <= 2 * len(line.cells)
            for over in takewhile(
                lambda over: not over.amounts, reversed(lines[max(at - 3, 0) : at])
            )
        )
        if _are_years(line):
            return False, False, 0, 0
        return (
            any(cell.decimals for cell in line.cells),
            is_headed,
            len(line.figures + [*line.cells]),
            support,
        )

    for at in sorted(range(len(lines)), key=richness, reverse=True):
        if at in taken or len((seed := lines[at]).cells) < 2:
            continue
        fits: dict[int, Fit] = {at: "full"}
        for step in (-1, 1):
            fits |= _grown(lines, at, step, taken)
        if len(seed.cells) < 3 and not seed.amounts:
            fits = {n: fit for n, fit in fits.items() if fit == "full"}
        block = _block(lines, dict(sorted(fits.items())), seed, taken)
        taken.update(range(len(block.before), max(fits) + 1))
        blocks.append(block)
    return sorted(blocks, key=lambda block: len(block.before))


def _grown(lines: Sequence[Line], seed: int, step: int, taken: set[int]) -> dict[int, Fit]:
    fits: dict[int, Fit] = {}
    last, at = seed, seed + step
    while 0 <= at < len(lines) and at not in taken and abs(at - last) <= _MOST_LOOSE:
        line, upper = lines[at], min(at, at - step)
        fit, pitch = _fit(line, lines[seed]), lines[upper].pitch_to(lines[upper + 1])
        if not lines[seed].figures:
            is_over = pitch > 4 or abs(at - last) > 3
        else:  # another table's header need not lie over this one's columns
            is_header = step > 0 and pitch > TIGHT and len(line.cells) > 2 and not line.figures
            is_over = pitch > _FAR or (is_header and _is_heading(line, lines[seed], 0))
        if is_over or fit == "heading":
            break
        if fit != "loose":
            fits[last := at] = fit
        at += step
    return fits


def _fit(line: Line, seed: Line) -> Fit:
    shares = {cell: _share(line, cell) for cell in seed.cells}
    share = sum(shares.values()) / len(shares)
    if not seed.figures:
        is_full = len(line.cells) > 1 and share > 0.6 and shares[seed.cells[0]] == 1
        return "full" if is_full else "loose"
    met = [cell for cell in seed.figures if shares[cell] == 1]
    if not (met or line.amounts or _are_years(line)):
        return "heading" if _is_heading(line, seed, 0.6) else "loose"
    if _are_years(line) and not _are_years(seed):
        return "heading"
    key = key_of(seed)
    # A figure in a column that the seed leaves empty, as a credit is to a debit.
    is_keyed = key in met or any(
        own.decimals and all(overlap(own.box, cell.box) < 0 for cell in seed.cells)
        for own in line.figures
    )
    if met and len(line.words) > 1 and share >= (0.6 if is_keyed else 0.75):
        return "full"
    if key.decimals:
        is_keyed = any(word.box.x1 > key.box.x0 for word in line.amounts) or (key in met)
    is_prose = len(line.cells) == 1 and len(line.words) > 8
    return "part" if is_keyed and len(line.words) > 1 and not is_prose else "loose"


def key_of(line: Line) -> Cell:
    """Its last amount, or else its last number or figure."""
    return max(reversed(line.figures), key=lambda cell: (cell.decimals > 0, cell.is_number))


def _share(line: Line, cell: Cell) -> float:
    """How well the line has a cell like this one, in its place."""
    reach = line.height
    near = [own for own in line.cells if overlap(own.box, cell.box) > -reach / 2]
    aligned = [own for own in near if _is_aligned(own.box, cell.box, reach)]
    # Its cells may have been run together, so its words count too, unless it is prose.
    words = [word for own in near for word in own.words if len(line.cells) > 1 or cell.decimals]
    if not cell.is_figure:
        is_met = aligned or any(abs(word.box.x0 - cell.box.x0) < reach / 4 for word in words)
        return 1 if is_met else 0.5 * bool(near)
    if any(own.is_figure and own.is_number == cell.is_number for own in aligned):
        return 1
    for word, model in product(words, cell.words):
        is_like = word.is_figure and model.is_figure
        is_like = is_like and (decimals_in(word.piece.text) > 0) == (cell.decimals > 0)
        if is_like and cell.is_number and _is_aligned(word.box, model.box, reach / 3):
            return 1
    is_filled = any(own.box.width < cell.box.width + 4 * reach for own in aligned)
    return 0.5 * bool(is_filled or (near and letters_in(cell.text) > 3))


def _is_aligned(a: Box, b: Box, reach: float) -> bool:
    return min(abs(a.x0 - b.x0), abs(a.x1 - b.x1), abs(a.center[0] - b.center[0])) <= reach


def _is_under(box: Box, cell: Cell) -> bool:
    return overlap(box, cell.box) > 0


def _is_heading(line: Line, seed: Line, least: float) -> bool:
    """Whether it has words over that share of the cells, some of which hold figures."""
    if _are_years(line) and not _are_years(seed):
        return any(
            overlap(year.box, cell.box) > -3 * line.height
            for year in line.figures
            for cell in seed.figures
        )
    words = [cell for cell in line.cells if not cell.is_figure and 1 < letters_in(cell.text) < 30]
    headed = [c for c in seed.cells if any(overlap(c.box, w.box) > -2 * line.height for w in words)]
    if not seed.figures:  # a header that was aligned with its rows is the first of them
        return len(words) == len(seed.cells) > 2
    is_over_figures = any(cell.is_figure for cell in headed)
    is_enough = min(2 * len(words), len(headed)) >= least * len(seed.cells) and len(words) > 1
    return is_enough and is_over_figures and len(words) > 2 * len(line.figures)


def _block(lines: Sequence[Line], fits: dict[int, Fit], seed: Line, taken: set[int]) -> Block:
    places = list(fits)
    header = _header(lines, places[0], seed, taken)
    first = places[0]
    # On a till's roll, an item's words may have lines of their own, above or below its figures.
    full = [at for at in places if fits[at] == "full"]
    is_bare = 2 * sum(lines[at].is_wordy for at in full) <= len(full)
    filled = [cell.box for at in full for cell in lines[at].cells]
    start = header.stop if header else _top(lines, full, taken)
    starts = [cell.box.x0 for at in full[1:] for cell in lines[at - 1].cells if at - 1 not in fits]
    words_lead = any(
        (is_bare or (header and all(overlap(cell.box, own) < 0 for own in filled)))
        and (len(full) == 1 or any(abs(cell.box.x0 - x) < line.height for x in starts))
        for line in lines[start:first]
        for cell in line.cells
        if cell.is_wordy
    )

    cuts = [start if words_lead else _cut(lines, start - 1, first, False) if header else first]
    cuts += [_cut(lines, upper, lower, words_lead) for upper, lower in pairwise(places)]
    cuts += [places[-1] + 1 + sum(1 for _ in _hanging(lines, places[-1], taken))]
    # What stands as far from a record as records do from each other is a subheading.
    apart = min((lines[at - 1].pitch_to(lines[at]) for at in cuts[:-1] if at), default=0)
    records = []
    for at, (begin, end) in zip(places, pairwise(cuts), strict=True):
        if not (words_lead or _goes_on(lines, at)):
            wide = (
                n for n in range(at, begin, -1) if lines[n - 1].pitch_to(lines[n]) > apart - 0.1
            )
            begin = next(wide, begin)
        records.append(Record(lines[at], fits[at] == "full", lines[begin:at], lines[at + 1 : end]))
    before = lines[: header.start if header else cuts[0]]
    return Block(before, [lines[at] for at in header], records, seed, lines[places[-1] + 1 :])


def _top(lines: Sequence[Line], full: Sequence[int], taken: set[int]) -> int:
    """Where the first record would start, if each had its words above its figures."""
    first = full[0]
    count = min((b - a - 1 for a, b in pairwise(full)), default=2 - lines[first - 1].is_wordy)
    top = max(first - min(count, 3), 0)
    is_flush = lines[top].cells[0].box.x0 < lines[first].cells[0].box.x0 + lines[top].height
    return top if is_flush and taken.isdisjoint(range(top, first)) else first


def _are_years(line: Line) -> bool:
    return len(line.figures) > 1 and all(YEAR.search(cell.text) for cell in line.figures)


def _header(lines: Sequence[Line], first: int, seed: Line, taken: set[int]) -> range:
    for at in range(first - 1, max(first - (7 if seed.figures else 2), -1), -1):
        if at in taken or lines[at].pitch_to(lines[at + 1]) > (_FAR if seed.figures else 3):
            break
        if _is_heading(lines[at], seed, 0.4):
            return _around(lines, at, first, seed, taken)
    return range(0)


def _around(lines: Sequence[Line], at: int, first: int, seed: Line, taken: set[int]) -> range:
    """A heading's line, with those next to it that go on with its cells."""

    def belongs(line: Line) -> bool:
        cells = line.cells
        is_inside = len(cells) > 1 or cells[0].box.x0 > lines[at].cells[0].box.x1
        is_across = any(sum(_is_under(c.box, each) for each in seed.cells) > 2 for c in cells)
        is_long = any(len(cell.text) > 28 or ": " in cell.text for cell in cells)
        return (
            is_inside
            and not (is_across or is_long)
            and not line.amounts
            and (len(line.figures) <= len(cells) / 2 or _are_years(line))
        )

    start, stop = at, at + 1
    while stop < first and lines[stop - 1].pitch_to(lines[stop]) < TIGHT and belongs(lines[stop]):
        if lines[stop - 1].pitch_to(lines[stop]) > lines[stop].pitch_to(lines[stop + 1]) + 0.4:
            break
        stop += 1
    while start and start - 1 not in taken and stop - start < _MOST_HEADINGS:
        if lines[start - 1].pitch_to(lines[start]) > TIGHT or not belongs(lines[start - 1]):
            break
        start -= 1
    return range(start, stop)


def _cut(lines: Sequence[Line], upper: int, lower: int, words_lead: bool) -> int:
    """Where the lower record starts: after the widest gap, if one is clearly that."""
    usual = upper + 1 if words_lead else max(lower - _goes_on(lines, lower), upper + 1)
    return max(
        range(upper + 1, lower + 1),
        key=lambda at: lines[at - 1].pitch_to(lines[at]) + _CLEARLY * (at == usual),
    )


def _goes_on(lines: Sequence[Line], at: int) -> bool:
    """Whether its figures stand by the last line of its words."""
    opening = lines[at].cells[0]
    return opening.is_wordy and opening.text[0].islower() and lines[at - 1].text[0].isupper()


def _hanging(lines: Sequence[Line], last: int, taken: set[int]) -> Iterator[Line]:
    for at in range(last + 1, min(last + _MOST_LOOSE, len(lines))):
        if at in taken or lines[at - 1].pitch_to(lines[at]) > TIGHT:
            return
        if (
            lines[at].cells[-1].decimals
            and lines[at].cells[-1].box.x1 > lines[last].cells[-1].box.x0
        ):
            return
        yield lines[at]
