"""How one document writes its numbers and dates, as its unambiguous ones show."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from .dates import Dated, Order
from .figures import Figure, Mark
from .lines import line_of

# A mark is settled if it has this many times the other's weight: a stray version number or a
# time of 10.30 is no conflict.
_MAJORITY = 8


@dataclass(frozen=True)
class Conventions:
    mark: Mark | None = None  # the likelier decimal mark
    is_mark_sure: bool = False
    order: Order = "dmy"  # the likelier, for a date that ends with its year
    is_order_sure: bool = False
    leading_years: frozenset[int] = frozenset()  # of the dates that begin with theirs

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Conventions":
        lines = [line_of(line) for line in {line for text in texts for line in text.splitlines()}]
        points, commas = _marks({each.digits: each for line in lines for each in line.figures})
        most, least = max(points, commas), min(points, commas)
        is_mark_sure = most >= 0.5 and most >= _MAJORITY * least
        dates = [each for line in lines for each in line.dates]
        has_dollars = any("$" in line.text for line in lines)
        order, is_order_sure = _order(dates, is_mark_sure and commas > points, has_dollars)
        mark = "," if commas > points else "." if points or order == "mdy" else None
        years = frozenset(
            each.readings["ymd"].year
            for each in dates
            if each.has_century and "ymd" in each.readings
        )
        return cls(mark, is_mark_sure, order, is_order_sure, years)


def _marks(figures: dict[str, Figure]) -> tuple[float, float]:
    """The weight of the numbers that can only have a decimal point, and only a decimal comma."""
    weights = {".": 0.0, ",": 0.0}
    for digits, figure in figures.items():
        if len(figure.readings) == 1 and figure.is_sure:
            [mark] = figure.readings
            is_amount = regex.search(r"[.,](?:\d\d|-+)$|[.,' ].*[.,]|^0[.,]", digits)
            # 3.1 may be a section's number in any language, and 3,1 is seldom anything else.
            weights[mark] += 1 if is_amount else 0.5 if mark == "," else 0.2
    return weights["."], weights[","]


def _order(dates: list[Dated], has_decimal_commas: bool, has_dollars: bool) -> tuple[Order, bool]:
    shown: Counter[tuple[str, Order]] = Counter()
    for each in dates:
        orders = each.readings.keys() - {"ymd"}
        if len(orders) == 1:
            shown[each.style, orders.pop()] += 1
        elif orders and each.style == "dotted":
            shown["dotted", "dmy"] += 1
    day_first = shown["slashed", "dmy"]
    month_first = shown["slashed", "mdy"] + shown["dotted", "mdy"]
    if day_first or month_first:
        return "mdy" if month_first > day_first else "dmy", not (day_first and month_first)
    # No country that puts the month first has any of these.
    if has_decimal_commas or shown["dotted", "dmy"] or shown["named", "dmy"]:
        return "dmy", not shown["english", "mdy"]
    lean = shown["english", "mdy"] - shown["english", "dmy"] or has_dollars
    return "mdy" if lean > 0 else "dmy", False
