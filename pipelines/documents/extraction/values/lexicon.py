"""The words for months, large numbers and currencies in every official language, from CLDR."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import regex
from babel.core import get_global
from babel.languages import get_official_languages
from babel.localedata import locale_identifiers, resolve_locale_filename

from .spelling import plain, words_in

# What stands between a date's parts, beside what CLDR's patterns hold: the endings of ordinals,
# and the letters of Thai's eras.
_FILLERS = "st", "nd", "rd", "th", "er", "o", "e", "of", "day", "the", "del", "ค", "พ", "ศ"
_MONTH_NAME = regex.compile(
    r"\p{L}{3}|\p{L}{2}\.|[\p{L}\p{M}]\.?[^\p{Latin}\p{Cyrillic}\p{Greek}\p{P} ]"
)
# A shorter word could be a unit, unless its script writes a word as one character.
_COMPACT = regex.compile(r"(0+)\s?([\p{L}\p{M}]{3,}|[\p{Han}\p{Hangul}])(?:'\.'|\.)?")
_ENGLISH = 100  # its votes: documents everywhere use it


@dataclass(frozen=True)
class Lexicon:
    """Each word has its meanings, with the number of languages that give it each."""

    months: dict[tuple[str, ...], Counter[int]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    scales: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    currencies: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    english_months: set[tuple[str, ...]] = field(default_factory=set)
    fillers: set[str] = field(default_factory=lambda: set(_FILLERS))


@cache
def lexicon() -> Lexicon:
    known = Lexicon()
    official = {
        language.partition("_")[0]
        for territory in get_global("territory_languages")
        for language in get_official_languages(territory, regional=True, de_facto=True)
    }
    for name in sorted(locale_identifiers()):
        if name.partition("_")[0] in official | {"root"}:
            # `Locale` would keep each language whole, which takes 150 MB.
            data = pickle.loads(Path(resolve_locale_filename(name)).read_bytes())
            _add_dates(known, data, name)
            _add_numbers(known, data, name)
    return known


def likeliest(votes: Counter[Any]) -> tuple[Any, bool]:
    """A word's commonest meaning, and whether the others are rare."""
    [(meaning, count)] = votes.most_common(1)
    return meaning, count >= 0.8 * votes.total()


def _entries(tree: Any) -> Iterator[tuple[Any, Any]]:
    """The innermost keys and values. An alias is no string or pattern, and so is passed over."""
    for key, value in tree.items() if isinstance(tree, Mapping) else ():
        if isinstance(value, Mapping):
            yield from _entries(value)
        elif isinstance(text := getattr(value, "pattern", value), str):
            yield key, text


def _add_dates(known: Lexicon, data: Mapping[str, Any], locale: str) -> None:
    prefixes = {""}
    for _, pattern in _entries(data.get("date_formats")):
        known.fillers.update(words_in(regex.sub(r"'([^']*)'|[A-Za-z]", r" \1 ", pattern)))
        prefixes.update(regex.findall(r"([^\P{L}A-Za-z])MMM", pattern))  # as Hebrew's "in"
    names = {
        (words_in(prefix + name), month)
        for month, name in _entries(data.get("months"))
        for prefix in prefixes
        if _MONTH_NAME.search(name) and len("".join(words_in(name))) > 1
        if not regex.search(r"\d", name)
    }
    for words, month in sorted(names):
        known.months[words][month] += _ENGLISH if locale == "en" else 1
        if locale.partition("_")[0] == "en":
            known.english_months.add(words)


def _add_numbers(known: Lexicon, data: Mapping[str, Any], locale: str) -> None:
    scales = set()
    for size, pattern in _entries(data.get("compact_decimal_formats")):
        if match := _COMPACT.fullmatch(pattern):
            scales.add((words_in(match[2])[0], int(size) // 10 ** (len(match[1]) - 1)))
    for word, scale in sorted(scales):
        known.scales[word][scale] += _ENGLISH if locale == "en" else 1
    for code, sign in _entries(data.get("currency_symbols")):
        known.currencies[sign_key(sign)][code] += _ENGLISH if locale == "en" else 1
    for code in data.get("currency_names", ()) if locale == "en" else ():
        known.currencies[code][code] += _ENGLISH


def sign_key(sign: str) -> str:
    return plain(sign).strip(". ")
