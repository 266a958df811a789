"""How an amount stands to a page's others: which is a total, and which only leads up to it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from statistics import median_low
from typing import NamedTuple

from ..pages.spans import Span
from ..pages.words import Layout
from .needs import Need
from .readings import number_in
from .weights import Features

_MOST_SUMMED = 300  # figures, among which sums are looked for
_REACH = 4  # rows
_ROUNDING = 10  # hundredths


class _Amount(NamedTuple):
    cents: int
    row: int
    left: float
    features: Features


def compare_amounts(
    spans: Sequence[Span], rows: Sequence[Features], layout: Layout, need: Need
) -> None:
    """Adds to each span's features, of which it reads those of its shape and label."""
    amounts = [
        _Amount(int(100 * figure), layout.row_of[span.pieces[0].run], span.box.x0, row)
        for span, row in zip(spans, rows, strict=True)
        if row.get("shape") and (figure := figure_of(span))
    ]
    by_row = defaultdict[int, list[_Amount]](list)
    for each in amounts:
        by_row[each.row].append(each)
    for each in amounts:
        others = [other.left for other in by_row[each.row] if other.cents != each.cents]
        each.features["amount.followed"] = any(left > each.left for left in others)
        each.features["amount.preceded"] = any(left < each.left for left in others)
    if not need.is_for_total:
        return
    _unlabel_parts(amounts)
    totals = {total for _, total in sums_among(each.cents for each in amounts)}
    named = [each.cents for each in amounts if each.features["total.label"]]
    largest = max(named or [each.cents for each in amounts], default=0) or 1
    for cents, row, _, features in amounts:
        above, below = (
            [each for step in range(1, _REACH + 1) for each in by_row[row + way * step]]
            for way in (-1, 1)
        )
        later = {each.cents for each in below}
        named_earlier, named_later = (
            {each.cents for each in some if each.features["total.label"]} for some in (above, below)
        )
        signs = {
            "share": min(cents, largest) / largest,
            "sum": cents in totals,
            "rounds": any(_is_rounded(cents, other) for other in named_earlier),
            "rounded": any(_is_rounded(cents, other) for other in later),
            "outgrown": any(other >= cents + _ROUNDING for other in named_later),
            "paid": cents in later or any(other - cents in later for other in later),
        }
        features |= {f"{'total' if named else 'unnamed'}.{name}": signs[name] for name in signs}


def _unlabel_parts(amounts: Sequence[_Amount]) -> None:
    """The total of something, which is less than most amounts above it, is not the page's."""
    for cents, row, _, features in amounts:
        if features["total.of"]:
            above = {each.cents for each in amounts if each.row < row}
            if above and cents < median_low(above):
                features |= {name: 0 for name in features if name.startswith(("label", "total"))}
                features["label.other"] = 1


def figure_of(span: Span) -> Decimal:
    """Without its unit. It is 0 if it is not one number."""
    return number_in([word for word in span.words if not word.isalpha()]) or Decimal()


def sums_among(figures: Iterable[int]) -> set[tuple[int, int]]:
    """Each part, with the sum that it makes with another."""
    printed = set(list(dict.fromkeys(figures))[-_MOST_SUMMED:])
    return {(a, a + b) for a in printed for b in printed if a != b and a + b in printed}


def _is_rounded(cents: int, other: int) -> bool:
    return 0 < abs(cents - other) < min(_ROUNDING, cents // 20)
