"""From a page's characters to a leaf's value."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache

import jsonschema_rs
import regex

from ..nodes import Leaf, Scalar
from .conventions import Conventions
from .dates import Dated, day_of
from .figures import Figure
from .lexicon import lexicon, sign_key
from .lines import Line, Stretch, line_of
from .spelling import folded, words_in
from .times import Timed

_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}
_DATE_TO_TIME = regex.compile(r"[ ,.|/@-]{0,3}(?:\p{L}{1,5}[ .:]{0,2}){0,2}[ ,]{0,2}")  # "a las"
_SQUARED = regex.compile(r"(?<=m)[23]\b")
# A user's pattern may backtrack without end. One that passes this limit doesn't match.
PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)


@dataclass(frozen=True)
class Value:
    value: Scalar
    is_sure: bool = True  # if not, the text has another reading that nothing rules out


def places(text: str, leaf: Leaf) -> Iterator[Stretch]:
    """Where a line prints values of the leaf's type. They overlap where it reads two ways."""
    line = line_of(text)
    found: list[Stretch]
    match leaf.format if leaf.type == "string" else leaf.type:
        case "number":
            found = [(each.start, each.end) for each in line.figures]
        case "integer":
            whole = (f for f in line.figures if any(n == int(n) for n in f.readings.values()))
            found = [(each.start, each.end) for each in whole]
        case "date":
            found = [(each.start, each.end) for each in line.dates]
        case "time":
            found = [(each.start, each.end) for each in line.times]
        case "date-time":
            pairs = ((each, _time_beside(each, line) or each) for each in line.dates)
            found = [(min(a.start, b.start), max(a.end, b.end)) for a, b in pairs]
        case "email":
            found = line.emails
        case "uri":
            found = line.uris
        case _:
            found = []
    return (line.printed(*stretch) for stretch in found)


def convert(text: str, leaf: Leaf, conventions: Conventions) -> Value | None:
    """None if the text is not one value of the leaf's type, within its pattern and bounds."""
    text = text.encode(errors="replace").decode().strip()  # JSON has no half of a character
    readings = _readings(text, leaf, conventions) if text else ()
    return next((each for each in readings if _fits(each.value, leaf)), None)


def _readings(text: str, leaf: Leaf, conventions: Conventions) -> Iterator[Value]:
    """The likeliest first."""
    line = line_of(text)
    match leaf.format if leaf.type == "string" else leaf.type:
        case "number" | "integer":
            if figure := _only_figure(line):
                yield from _numbers(figure, leaf, conventions)
        case "boolean":
            if (word := line.text.casefold().rstrip(".")) in _BOOLEANS:
                yield Value(_BOOLEANS[word])
        case "date" | "date-time":
            yield from _moments(line, leaf, conventions)
        case "time":
            # Alone, 14.30 is a time if one is asked for.
            clock = regex.sub(r"^(\d\d?)\.(\d\d)(?: ?h)?$", r"\1:\2", line.text)
            if len(times := line_of(clock).times) == 1:
                yield Value(times[0].time.isoformat())
        case _ if leaf.enum:
            yield from _members(text, leaf)
        case "email":
            if len(line.emails) == 1:
                yield Value(line.text[slice(*line.emails[0])])
        case "uri":
            if len(line.uris) == 1:
                uri = text[slice(*line.printed(*line.uris[0]))]
                yield Value(uri if "://" in uri else f"https://{uri}")  # a URI needs its scheme
        case _:
            yield Value(text)


def _fits(value: Scalar, leaf: Leaf) -> bool:
    return (not leaf.enum or value in leaf.enum) and _validator(leaf).is_valid(value)


@lru_cache(maxsize=1024)
def _validator(leaf: Leaf) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(
        dict(leaf.schema), validate_formats=False, pattern_options=PATTERNS
    )


def _only_figure(line: Line) -> Figure | None:
    """The number, if nothing stands beside it but a currency, a unit or a word of a label."""
    figure = max(line.figures, key=lambda each: each.end - each.start, default=None)
    if figure is None:
        return None
    for side in (line.text[: figure.start], line.text[figure.end :]):
        words = [word for word in words_in(side) if len(word) > 3]
        if len(words) > 1 or regex.search(r"\d", _SQUARED.sub("", side)):
            return None
    return figure


def _numbers(figure: Figure, leaf: Leaf, conventions: Conventions) -> Iterator[Value]:
    # With nothing to go by, three digits after a mark are more often thousands.
    numbers = sorted(set(figure.readings.values()), key=abs, reverse=True)
    if len(numbers) > 1 and conventions.mark:
        likelier = figure.readings[conventions.mark]
        others = [] if conventions.is_mark_sure else [n for n in numbers if n != likelier]
        numbers = [likelier, *others]
    is_sure = figure.is_sure and len(numbers) == 1
    for number in numbers:
        is_whole = number == int(number)
        if leaf.type == "integer" or (is_whole and abs(number) > 2**53):
            if is_whole:
                yield Value(int(number), is_sure)
        else:
            yield Value(float(number), is_sure)


def _moments(line: Line, leaf: Leaf, conventions: Conventions) -> Iterator[Value]:
    # Among other words, eight digits are more often a code.
    if packed := regex.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", line.text):
        line = line_of("-".join(packed.groups())) if day_of(*packed.groups()) else line
    if len(line.dates) != 1:
        return
    days, is_sure = _days(line.dates[0], conventions)
    for day in days:
        if leaf.format == "date":
            yield Value(day.isoformat(), is_sure)
        else:
            timed = line.times[0] if len(line.times) == 1 else _time_beside(line.dates[0], line)
            moment = datetime.combine(day, timed.time if timed else time())
            yield Value(moment.isoformat(), is_sure and timed is not None)


def _days(dated: Dated, conventions: Conventions) -> tuple[list[date], bool]:
    readings = dict(dated.readings)
    year_first = readings.pop("ymd", None)
    if not readings:
        assert year_first
        return [year_first], dated.is_sure
    is_dotted = dated.style == "dotted"
    likelier = readings.get("dmy" if is_dotted else conventions.order)
    if likelier and (is_dotted or conventions.is_order_sure):
        days = [likelier]
    else:
        days = list(dict.fromkeys(day for day in (likelier, *readings.values()) if day))
    # 26/04/03 begins with its year only among dates that do so, in that year.
    years = conventions.leading_years
    if year_first and year_first.year in years and days[0].year not in years:
        days.insert(0, year_first)
    return days, dated.is_sure and len(days) == 1


def _time_beside(dated: Dated, line: Line) -> Timed | None:
    after = (t for t in line.times if t.start >= dated.end)
    before = (t for t in reversed(line.times) if t.end <= dated.start)
    if (timed := next(after, None)) and _DATE_TO_TIME.fullmatch(line.text, dated.end, timed.start):
        return timed
    if (timed := next(before, None)) and not line.text[timed.end : dated.start].strip(" ,-"):
        return timed
    return None


def _members(text: str, leaf: Leaf) -> Iterator[Value]:
    same = [member for member in leaf.enum if str(member) == text]
    same = same or [member for member in leaf.enum if _key(str(member)) == _key(text)]
    if same:
        yield Value(same[0], len(same) == 1)
    elif codes := lexicon().currencies.get(sign_key(text)):
        # $ is many currencies' sign, so it is sure only if the leaf allows just one of them.
        allowed = [
            m for code, _ in codes.most_common() for m in leaf.enum if str(m).upper() == code
        ]
        if allowed:
            yield Value(allowed[0], len(allowed) == 1)


def _key(text: str) -> str:
    """Alike for credit_card and "Credit Card.", but not for A+ and A-."""
    return regex.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", folded(text).replace("_", " ")).strip(" .")
