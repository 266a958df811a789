"""The dates in a line, with each way to read them. No part is ever taken from today."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import regex

from .lexicon import lexicon, likeliest
from .spelling import words_in

Order = Literal["dmy", "mdy", "ymd"]
# With slashes or hyphens, with dots, or with a month's name in English or in another language.
Style = Literal["slashed", "dotted", "english", "named"]

_START = r"(?<!\d[.,:]?)"
# OCR may run a date into the time after it, so a year can end where a time begins.
_END = r"(?:(?![.,:]?\d)|(?=,?\d\d:\d\d)|(?<=\d{4})(?=\d:\d\d))"
_YEAR = r"(?P<y>(?:1[6-9]|2[015])\d\d)"
_DAY = r"(?P<d>[0-3]?\d)"
_NAME = r"(?P<name>[\p{L}\p{M}]{2,20})"
_AROUND_NAME = r"(?P<name>[\p{L}\p{M} ,.'°/()\u05f3\u0970-]{3,40})"
_BETWEEN = r"(?P<gap>[\p{L}\p{M} ,./-]{1,12})"

_NUMERIC = regex.compile(
    rf"(?<!\d)(?P<a>\d{{4}}|\d\d?)(?P<mark> ?[-/.] ?)(?P<b>\d\d?)"
    rf"(?P=mark)(?P<c>\d{{4}}|\d\d?){_END}"
    r"|(?<![\d.,]|\d )(?P<a>\d\d)(?P<mark> )(?P<b>\d\d) (?P<c>(?:19|20)\d\d)(?![ .,]?\d(?!\d?:))"
)
_MARKED = [
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        rf"{_START}{_YEAR} ?[年년] ?(?P<m>\d\d?) ?[月월] ?{_DAY}(?!\d)(?: ?[日일号])?",
        rf"{_START}{_DAY} (?:tháng|thg) (?P<m>\d\d?),? (?:năm )?{_YEAR}{_END}",
    )
]
# Where two overlap, the earlier here is the date.
_FORMS: list[tuple[Order, str]] = [
    ("dmy", rf"{_START}{_DAY}{_AROUND_NAME}{_YEAR}{_END}"),
    ("mdy", rf"(?<![\p{{L}}\p{{M}}]){_NAME}[ ./-]{{0,2}}{_DAY}{_BETWEEN}{_YEAR}{_END}"),
    ("ymd", rf"{_START}{_YEAR}{_AROUND_NAME}{_DAY}{_END}"),
    ("ymd", rf"{_START}{_YEAR}{_BETWEEN}{_DAY}[ .-]{{1,2}}{_NAME}"),
    ("dmy", rf"{_START}{_DAY}{_AROUND_NAME}(?P<y>\d\d){_END}"),
    ("mdy", rf"(?<!\p{{L}}){_NAME}[ ./-]{{0,2}}{_DAY}(?:, '?| '|[/-])(?P<y>\d\d){_END}"),
]
_NAMED = [regex.compile(pattern) for _, pattern in _FORMS]
_BUDDHIST_ERA = 543


@dataclass(frozen=True)
class Dated:
    start: int
    end: int
    readings: dict[Order, date]  # never empty
    style: Style
    has_century: bool = True
    is_sure: bool = True  # but for its order


def dates_in(line: str) -> list[Dated]:
    """`line` is `plain`, and has one kind of space."""
    found: list[Dated] = []
    taken: set[int] = set()
    for each in (*_numeric(line), *_worded(line)):
        if taken.isdisjoint(own := range(each.start, each.end)):
            found.append(each)
            taken.update(own)
    return sorted(found, key=lambda each: each.start)


def day_of(year: str, month: str | int, day: str) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < 50 else 1900
    elif 2500 <= number < 2600:
        number -= _BUDDHIST_ERA
    try:
        return date(number, int(month), int(day)) if 1600 <= number < 2200 else None
    except ValueError:
        return None


def _numeric(line: str) -> Iterator[Dated]:
    for match in _NUMERIC.finditer(line, overlapped=True):
        a, b, c, mark = match.group("a", "b", "c", "mark")
        before, after = line[max(match.start() - 2, 0) : match.start()], line[match.end() :][:2]
        is_in_code = regex.fullmatch(rf"[\dA-Z]{regex.escape(mark)}", before) and mark != "."
        goes_on = regex.fullmatch(r"\d\.", before) or (after[:1] == mark and after[1:].isdigit())
        if (is_in_code or goes_on) and not _is_range(line, match):
            continue
        days: dict[Order, date | None] = {
            "dmy": day_of(c, b, a),
            "mdy": day_of(c, a, b),
            "ymd": day_of(a, b, c) if len(c) == 2 or len(a) == 4 else None,
        }
        readings: dict[Order, date] = {order: day for order, day in days.items() if day}
        if readings:
            style = "dotted" if "." in mark else "slashed"
            year = max(a, c, key=len)
            yield Dated(*match.span(), readings, style, len(year) == 4, not _is_buddhist(year))


def _is_range(line: str, match: regex.Match[str]) -> bool:
    """Whether it is joined to another date, as in 01-03-2026-31-03-2026."""
    shape = regex.sub(r"\d", "0", match[0])
    around = line[max(match.start() - len(shape) - 1, 0) : match.end() + len(shape) + 1]
    return "0000" in shape and f"{shape}-{shape}" in regex.sub(r"\d", "0", around)


def _is_buddhist(year: str) -> bool:
    return len(year) == 4 and year.startswith("25")


def _worded(line: str) -> Iterator[Dated]:
    for pattern in _MARKED:
        for match in pattern.finditer(line):
            if day := day_of(match["y"], match["m"], match["d"]):
                yield Dated(*match.span(), {"ymd": day}, "named")
    known = lexicon()
    for (order, _), pattern in zip(_FORMS, _NAMED, strict=True):
        for match in pattern.finditer(line, overlapped=True):
            name = _month_in(words_in(match["name"]))
            gap = words_in(match.groupdict().get("gap", ""))
            if not name or not known.fillers.issuperset(gap):
                continue
            is_english, has_century = name in known.english_months, len(match["y"]) == 4
            # Most short words are a month somewhere: "2 set 10" is a date only on its own.
            is_loose = len(name[0]) <= 3 and " " in match[0] and "." not in match["name"]
            is_likely = is_english or match[0] == line.strip() or (has_century and order != "mdy")
            if is_loose and not is_likely:
                continue
            month, is_sure = likeliest(known.months[name])
            if day := day_of(match["y"], month, match["d"]):
                style = "english" if is_english else "named"
                yield Dated(*match.span(), {order: day}, style, has_century, is_sure)


def _month_in(words: tuple[str, ...]) -> tuple[str, ...] | None:
    """The month's name, if the other words are only fillers."""
    known = lexicon()
    for length in (3, 2, 1):
        for start in range(len(words) - length + 1):
            name, rest = words[start : start + length], words[:start] + words[start + length :]
            if name in known.months and known.fillers.issuperset(rest):
                return name
    return None
