"""The numbers in a line, with each way to read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Literal

import regex

from .lexicon import lexicon, likeliest
from .spelling import FIXED_SPACE, words_in

Mark = Literal[".", ","]

_ARABIC_POINT = "\u066b"
_MOST_CHARACTERS = 40
_EXACT = Context(prec=2 * _MOST_CHARACTERS)
_MOST_GROUPS = 6
_REACH = 24  # how far from its digits a number's sign, currency or scale may lie

_DIGITS = regex.compile(rf"(?:(?<![\w.,)])[.,])?\d+(?:[.,'{_ARABIC_POINT}]\d+)*(?:[.,]--?(?!\d))?")
_GROUP = r"(?P<group>[.,' ])"
_WHOLE = regex.compile(
    rf"\d*|[1-9]\d{{0,2}}{_GROUP}\d{{3}}(?:(?P=group)\d{{3}})*"
    rf"|[1-9]\d?{_GROUP}(?:\d\d(?P=group))+\d{{3}}"  # lakhs and crores
)
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"  # of scripts that put a space before a number
_CURRENCY = r"(?P<currency>\p{Lu}{0,3}\p{Sc}|(?<!\p{L})\p{L}{1,4}\.?)"
_PREFIX = regex.compile(rf"(?r)(?P<outer>[-(] ?)?(?:{_CURRENCY} ?)?(?P<inner>[-(] ?)?")
_CURRENCY_AFTER = regex.compile(r"\.? ?(\p{Sc}|\p{L}{2,4}\b)")
_CLOSING = regex.compile(r" ?(?:\p{Sc}|\p{Lu}{3})? ?\)")
_TRAILING_MINUS = regex.compile(r"(?: ?\p{Sc})?-(?![\w-])")
_SCALE = regex.compile(r" ?([\p{Han}\p{Hangul}]|[\p{L}\p{M}]++(?![\d-]))")
_AFTER_CURRENCY = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_CODE_BEFORE = regex.compile(rf"(?r){_LETTER}(?<!(?<!\p{{L}})[xX])|[\w][-/_]|\d:")
_CODE_AFTER = regex.compile(rf"[-/_:]\d|[-_]\p{{Lu}}|(?![xX]\d|[ck]?m[23]\b){_LETTER}+[-/]?\d")


@dataclass(frozen=True)
class Figure:
    start: int  # with its sign and its scale
    end: int
    digits: str  # as they are written, with their marks
    readings: dict[Mark, Decimal]  # by the decimal mark; never empty
    is_sure: bool = True  # but for its mark


def figures_in(line: str) -> list[Figure]:
    """Where a space may part two numbers or group one, both readings are given.

    `line` is `plain`, with its dates and the like blotted out.
    """
    tokens = list(_DIGITS.finditer(line))
    spaced = line.replace(FIXED_SPACE, " ")
    runs = {(index, index) for index in range(len(tokens))}
    parted: set[tuple[int, int]] = set()
    for first, last in _spaced_runs(spaced, tokens):
        digits = line[tokens[first].start() : tokens[last].end()]
        is_alone = last - first + 1 == len(tokens) and "," in digits
        has_zeros = tokens[first + 1][0].startswith("0") and last == first + 1
        if not _figure(spaced, tokens[first].start(), tokens[last].end()):
            continue
        if " " not in digits or is_alone or has_zeros:
            parted |= {(a, b) for a in range(first, last + 1) for b in range(a, last + 1)}
            parted.remove((first, last))
        elif _is_product(tokens[first : last + 4]):
            continue
        runs.add((first, last))
    figures = (
        _figure(spaced, tokens[first].start(), tokens[last].end(), line)
        for first, last in sorted(runs - parted)
    )
    return [figure for figure in figures if figure]


def _spaced_runs(line: str, tokens: Sequence[regex.Match[str]]) -> Iterator[tuple[int, int]]:
    """The first and last token of each stretch that may be one number, the shorter first."""
    for first in reversed(range(len(tokens))):
        for last in range(first + 1, min(first + _MOST_GROUPS, len(tokens))):
            previous = tokens[last - 1]
            if line[previous.end() : tokens[last].start()] != " " or not previous[0].isdigit():
                break
            yield first, last


def _is_product(tokens: Sequence[regex.Match[str]]) -> bool:
    """Whether the first times the second is one of the rest, which shows them to be apart."""
    first, second, *rest = (_readings(token[0]) for token in tokens)
    return any(
        first[mark] * second[mark] == other.get(mark)
        for mark in first.keys() & second.keys()
        for other in rest
    )


def _readings(digits: str) -> dict[Mark, Decimal]:
    readings: dict[Mark, Decimal] = {}
    for mark in (".", ",") if len(digits) <= _MOST_CHARACTERS else ():
        whole, _, fraction = digits.replace(_ARABIC_POINT, mark).rstrip("-").partition(mark)
        if _WHOLE.fullmatch(whole) and (fraction.isdigit() or not fraction):
            readings[mark] = Decimal(f"0{''.join(filter(str.isdigit, whole))}.{fraction}")
    return readings


def _figure(line: str, start: int, end: int, original: str = "") -> Figure | None:
    digits = line[start:end]
    if not (readings := _readings(digits)):
        return None
    has_cents = bool(regex.search(r"[.,]\d\d$", digits))
    prefix, currency = _prefix(line, start)
    if not has_cents and (_CODE_AFTER.match(line, end) or _is_after_code(line, prefix, currency)):
        return None
    is_sure = not (" " in original[start:end] and "." in digits)
    factor, end, is_scale_sure = _scale(line, end, bool(currency), "." in readings)
    is_sure &= is_scale_sure
    if factor > 1 and currency:  # it is what shows the letters to be a scale
        start = prefix.start("currency")
    side = "inner" if prefix["inner"] else "outer"
    sign, at = prefix[side] or "", prefix.start(side)
    is_joined = at > 0 and (line[at - 1].isalnum() or line[at - 1] in "-%")
    if sign.startswith("(") and (closing := _CLOSING.match(line, end)):
        # Brackets are an accountant's minus, but around a bare count they may be only brackets.
        factor, start, end = -factor, min(at, start), closing.end()
        is_sure &= bool(currency) or not digits.isdigit()
    elif sign == "-" and (not is_joined or (currency and side == "inner")):
        factor, start = -factor, min(at, start)
    elif sign == "- " and line[:at].rstrip()[-1:] in ("", ":"):  # a minus, or else a list's dash
        factor, start, is_sure = -factor, at, False
    elif (minus := _TRAILING_MINUS.match(line, end)) and (has_cents or minus.end() == len(line)):
        factor, end = -factor, minus.end()
    elif has_cents and line[end:] == " -":  # a minus, or else the next column's blank
        end, is_sure = len(line), False
    scaled: dict[Mark, Decimal] = {m: _EXACT.fma(value, factor, 0) for m, value in readings.items()}
    return Figure(start, end, digits, scaled, is_sure)


def _scale(line: str, end: int, is_priced: bool, has_point: bool) -> tuple[int, int, bool]:
    """What the word after a number multiplies it by, where they end, and whether that is sure."""
    word = _SCALE.match(line, end, end + _REACH)
    key = "".join(words_in(word[1])) if word else ""
    if word and is_priced and key in _AFTER_CURRENCY and (" " not in word[0] or len(key) > 1):
        return _AFTER_CURRENCY[key], word.end(), True
    if not word or not (scales := lexicon().scales.get(key)):
        return 1, end, True
    factor, is_sure = likeliest(scales)
    is_sure &= has_point or len(scales) == 1  # a billion is more where commas are decimal
    if len(key) > 4 or not key.isascii():
        return factor, word.end(), is_sure
    # "min", "bin" and "bio" are each a scale somewhere.
    is_common, rest = scales.total() >= 4, line[word.end() : word.end() + _REACH]
    if is_common and rest[:1] in ("", "."):
        return factor, word.end(), is_sure
    after = _CURRENCY_AFTER.match(rest)
    if after and (not after[1].isalpha() or after[1] in lexicon().currencies):
        return factor, word.end() + after.end(), is_sure and is_common
    return (factor, word.end(), is_sure and is_common) if is_priced else (1, end, False)


def _prefix(line: str, start: int) -> tuple[regex.Match[str], str]:
    """The signs and the currency that stand before a number."""
    prefix = _PREFIX.match(line, 0, start)
    assert prefix
    word = (prefix["currency"] or "").rstrip(".")
    if word.isalpha() and word not in lexicon().currencies:
        prefix = _PREFIX.match(line, prefix.end("currency"), start)
        assert prefix
        return prefix, ""
    return prefix, word


def _is_after_code(line: str, prefix: regex.Match[str], currency: str) -> bool:
    # Many a single letter is a currency somewhere, but K12 is more often a code.
    is_priced = len(currency) > 1 or (currency and not currency.isalpha())
    is_hyphenated = currency.isalpha() and prefix["inner"]
    return bool(_CODE_BEFORE.match(line, 0, prefix.end())) and bool(is_hyphenated or not is_priced)
