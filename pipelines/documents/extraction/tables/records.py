"""Which of the lines between a table's rows go with which row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .lines import TIGHT, Line, letters_in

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
    top = max(_top(lines, full), is_headed)
    words_lead = _do_words_lead(lines, top, full)
    cuts = [top if words_lead else _cut(lines, 0, places[0], False) if is_headed else places[0]]
    cuts += [_cut(lines, upper, lower, words_lead) for upper, lower in pairwise(places)]
    apart = min((_gap(lines, at) for at in cuts if at), default=0)
    last = next((n for n in range(places[-1] + 1, len(lines)) if _gap(lines, n) > TIGHT), None)
    records = []
    for at, start, end in zip(places, cuts, [*cuts[1:], last], strict=True):
        if not words_lead:
            # What stands as far from a row as rows do from each other is a subheading.
            start = next((n for n in range(at, start, -1) if _gap(lines, n) > apart - 0.1), start)
        records.append(Record(lines[at], is_full[at], lines[start:at], lines[at + 1 : end]))
    return records


def _gap(lines: Sequence[Line], at: int) -> float:
    """Above a line."""
    return lines[at - 1].pitch_to(lines[at])


def _top(lines: Sequence[Line], full: Sequence[int]) -> int:
    """Where the first row would start, if each had its words above its figures."""
    alone = 2 if full[0] > 1 and _gap(lines, full[0] - 1) <= TIGHT else 1
    count = min((lower - upper - 1 for upper, lower in pairwise(full)), default=alone)
    return max(full[0] - min(count, _MOST_ABOVE), 0)


def _do_words_lead(lines: Sequence[Line], top: int, full: Sequence[int]) -> bool:
    """As on narrow paper, where an item's words have a line of their own."""

    def has_words(line: Line) -> bool:
        return any(cell.is_wordy and letters_in(cell.text) > 3 for cell in line.cells)

    is_bare = 2 * sum(has_words(lines[at]) for at in full) <= len(full)
    return is_bare and any(map(has_words, lines[top : full[0]]))


def _cut(lines: Sequence[Line], upper: int, lower: int, words_lead: bool) -> int:
    """Where the lower row starts: after the widest gap, if one is clearly that."""
    usual = upper + 1 if words_lead else lower
    return max(range(upper + 1, lower + 1), key=lambda n: _gap(lines, n) + _CLEARLY * (n == usual))
