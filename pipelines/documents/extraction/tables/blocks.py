"""Stretches of a page in which lines of one shape recur, each with its header."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from .lines import TIGHT, Line
from .records import Record, records_of
from .shapes import are_years, fit_of, is_heading, share_of

# Between two rows, in heights of the print and in lines. Words alone show a table less clearly.
_FAR, _MOST_BETWEEN = 6, 12
_FAR_FOR_WORDS, _MOST_BETWEEN_WORDS = 3.5, 3
_MOST_HEADINGS, _MOST_UNDER_HEADER = 4, 5  # lines


@dataclass(frozen=True)
class Block:
    before: Sequence[Line]  # the page's other lines
    header: Sequence[Line]
    records: Sequence[Record]
    after: Sequence[Line]
    seed: Line  # the row with which the others were compared


def blocks_of(lines: Sequence[Line]) -> list[Block]:
    """From the top down. The likeliest rows grow first, and no line is in two blocks."""
    taken: set[int] = set()
    blocks = []
    for at in sorted(range(len(lines)), key=lambda at: _promise(lines, at), reverse=True):
        if at in taken or len(lines[at].cells) < 2:
            continue
        start = max((n + 1 for n in taken if n < at), default=0)
        stop = min((n for n in taken if n > at), default=len(lines))
        free, seed = lines[start:stop], at - start
        rows = dict(sorted((_grown(free, seed, -1) | {seed: True} | _grown(free, seed, 1)).items()))
        header = _header(free, min(rows), free[seed])
        skipped = header[-1] if header else 0
        records = records_of(free[skipped:], {n - skipped: rows[n] for n in rows}, bool(header))
        top = start + (header.start if header else min(rows) - len(records[0].above))
        end = start + max(rows) + 1
        taken.update(range(top, end))
        blocks.append(
            Block(lines[:top], [free[n] for n in header], records, lines[end:], free[seed])
        )
    return sorted(blocks, key=lambda block: len(block.before))


def _promise(lines: Sequence[Line], at: int) -> tuple[bool, bool, int, float]:
    """As a seed: with an amount, under a header, rich in cells, and like its neighbours."""
    line = lines[at]
    if not line.figures or are_years(line):
        near = lines[max(at - 1, 0) : at + 2]
        return False, False, len(line.cells), sum(share_of(n, c) for n in near for c in line.cells)
    above = takewhile(lambda over: not over.amounts, reversed(lines[max(at - 3, 0) : at]))
    is_headed = any(is_heading(over, line, 0.75) for over in above)
    has_amount = any(cell.decimals for cell in line.cells)
    return has_amount, is_headed, len(line.figures) + len(line.cells), 0


def _grown(lines: Sequence[Line], start: int, step: int) -> dict[int, bool]:
    """The rows in one direction, and whether each is full."""
    seed, rows, last = lines[start], {}, start
    far, most = (_FAR, _MOST_BETWEEN) if seed.figures else (_FAR_FOR_WORDS, _MOST_BETWEEN_WORDS)
    for at in range(start + step, len(lines) if step > 0 else -1, step):
        line, upper = lines[at], min(at, at - step)
        fit, pitch = fit_of(line, seed), lines[upper].pitch_to(lines[upper + 1])
        if fit == "heading" or pitch > far or abs(at - last) > most:
            break
        if fit != "loose":
            rows[last := at] = fit == "full"
    return rows


def _header(lines: Sequence[Line], first: int, seed: Line) -> range:
    far, most = (_FAR, _MOST_UNDER_HEADER) if seed.figures else (_FAR_FOR_WORDS, 0)
    for at in range(first - 1, max(first - most - 2, -1), -1):
        if lines[at].pitch_to(lines[at + 1]) > far:
            break
        if is_heading(lines[at], seed, 0.4):
            return _around(lines[: first + 1], at, seed)
    return range(0)


def _around(lines: Sequence[Line], at: int, seed: Line) -> range:
    """A line of headings, with those next to it that go on with them. The last line is a row."""

    def gap(lower: int) -> float:
        return lines[lower - 1].pitch_to(lines[lower])

    def belongs(line: Line) -> bool:
        is_caption = len(line.cells) == 1 and line.cells[0].box.x0 < lines[at].cells[0].box.x1
        is_row = 2 * len(line.figures) > len(line.cells) and not are_years(line)
        return not (is_caption or is_row)

    start, stop = at, at + 1
    while stop < len(lines) - 1 and gap(stop) < min(TIGHT, gap(stop + 1) + 0.4):
        if not belongs(lines[stop]):
            break
        stop += 1
    highest = max(stop - _MOST_HEADINGS, 0)
    while start > highest and gap(start) < TIGHT and belongs(lines[start - 1]):
        start -= 1
    return range(start, stop)
