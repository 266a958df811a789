"""Which of the lines between a table's rows go with which row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .lines import TIGHT, Line, overlap

_CLEARLY = 0.3  # heights of the print, by which one gap is wider than another
_MOST_ABOVE = 3  # lines of words over an item's figures


@dataclass(frozen=True)
class Record:
    line: Line
    is_full: bool
    above: Sequence[Line]
    below: Sequence[Line]


def records_of(lines: Sequence[Line], is_full: dict[int, bool], is_headed: bool) -> list[Record]:
    """`is_full` has the rows' places. With `is_headed`, the first line is the header's last."""
    places, full = list(is_full), [at for at in is_full if is_full[at]]
    top = max(_top(lines, full, is_headed), is_headed)
    words_lead = _do_words_lead(lines, top, full, is_headed)
    cuts = [top if words_lead else _cut(lines, 0, places[0], False) if is_headed else places[0]]
    cuts += [_cut(lines, upper, lower, words_lead) for upper, lower in pairwise(places)]
    apart = min((_gap(lines, at) for at in cuts if at), default=0)
    records = []
    for at, (start, end) in zip(places, pairwise([*cuts, _end(lines, places[-1])]), strict=True):
        if not (words_lead or _goes_on(lines, at)):
            # What stands as far from a row as rows do from each other is a subheading.
            start = next((n for n in range(at, start, -1) if _gap(lines, n) > apart - 0.1), start)
        records.append(Record(lines[at], is_full[at], lines[start:at], lines[at + 1 : end]))
    return records


def _gap(lines: Sequence[Line], at: int) -> float:
    """Above a line."""
    return lines[at - 1].pitch_to(lines[at])


def _top(lines: Sequence[Line], full: Sequence[int], is_headed: bool) -> int:
    """Where the first row would start, if each had its words above its figures."""
    top = first = full[0]
    count = min((lower - upper - 1 for upper, lower in pairwise(full)), default=_MOST_ABOVE)
    while top > max(first - min(count, _MOST_ABOVE), 0):
        if top < first and len(full) == 1 and _gap(lines, top) > TIGHT:
            break
        top -= 1
    is_flush = lines[top].cells[0].box.x0 < lines[first].cells[0].box.x0 + lines[top].height
    return top if is_flush or is_headed else first


def _do_words_lead(lines: Sequence[Line], top: int, full: Sequence[int], is_headed: bool) -> bool:
    """As on a till's roll, where an item's words have a line of their own."""
    is_bare = 2 * sum(lines[at].is_wordy for at in full) <= len(full)
    filled = [cell.box for at in full for cell in lines[at].cells]
    between = (line for upper, lower in pairwise(full) for line in lines[upper + 1 : lower])
    others = [cell.box for line in between for cell in line.cells if cell.is_wordy]
    return any(
        (is_bare or (is_headed and all(overlap(cell.box, box) < 0 for box in filled)))
        and (len(full) == 1 or any(abs(cell.box.x0 - box.x0) < line.height for box in others))
        for line in lines[top : full[0]]
        for cell in line.cells
        if cell.is_wordy
    )


def _cut(lines: Sequence[Line], upper: int, lower: int, words_lead: bool) -> int:
    """Where the lower row starts: after the widest gap, if one is clearly that."""
    usual = upper + 1 if words_lead else max(lower - _goes_on(lines, lower), upper + 1)
    return max(range(upper + 1, lower + 1), key=lambda n: _gap(lines, n) + _CLEARLY * (n == usual))


def _goes_on(lines: Sequence[Line], at: int) -> bool:
    """Whether its figures stand by the last line of its words."""
    opening = lines[at].cells[0]
    return opening.is_wordy and opening.text[0].islower() and lines[at - 1].text[0].isupper()


def _end(lines: Sequence[Line], last: int) -> int:
    """Of the last row: at a gap, or at a sum."""
    for at in range(last + 1, len(lines)):
        cell = lines[at].cells[-1]
        if _gap(lines, at) > TIGHT or (
            cell.decimals and cell.box.x1 > lines[last].cells[-1].box.x0
        ):
            return at
    return len(lines)
