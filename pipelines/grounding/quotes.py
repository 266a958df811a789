"""The values of a page that a longer reply quotes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from ..pages.matcher import FUNCTION_WORDS
from ..pages.spans import Span
from ..pages.words import Layout, Token, tokens_of
from .needs import ASIDES

MOST_QUOTES = 20
_LEAST_LETTERS, _LEAST_DIGITS = 6, 2  # anything shorter may be on the page by chance
_NEGATIVE = re.compile(r"(?<!\w)[-\u2013\u2212][^\w\s]?\d|\d-(?!\S)")
_LONGEST = 60  # tokens of one quote


def quotes(layout: Layout, reply: str, question: str) -> list[Span]:
    """In the reply's order. Words that only repeat the question are no quote."""
    return list(dict.fromkeys(islice(_quotes(layout, reply, question), MOST_QUOTES)))


def says_only(reply: str, question: str, spans: Sequence[Span], layout: Layout) -> bool:
    """Whether a reply claims nothing but these values, with their labels and their signs."""
    runs = [piece.run for span in spans for piece in span.pieces]
    labels = (token.text for run in runs for token in layout.beside(run) if token.text.isalpha())
    known = {*ASIDES, *tokens_of(question), *labels, *(w for span in spans for w in span.words)}
    said, printed = _signs(reply), _signs(" ".join(span.text for span in spans))
    return (
        known.issuperset(tokens_of(reply)) and said <= printed and ("-" in said) == ("-" in printed)
    )


def _signs(text: str) -> set[str]:
    signs = {each for each in text if each == "%" or unicodedata.category(each) == "Sc"}
    return signs | ({"-"} if _NEGATIVE.search(text) else set())


def _quotes(layout: Layout, reply: str, question: str) -> Iterator[Span]:
    places: dict[str, list[Token]] = defaultdict(list)
    for token in layout.tokens:
        places[token.text].append(token)
    words, given, at = tokens_of(reply), FUNCTION_WORDS | set(tokens_of(question)), 0
    while at < len(words):
        rest, starts = words[at : at + _LONGEST], [] if words[at] in given else places[words[at]]
        found = max((_shared(token, rest) for token in starts), key=len, default=[])
        at += len(found) or 1
        while found and found[-1].text in given:
            found.pop()
        text = "".join(token.text for token in found)
        if len(text) >= _LEAST_LETTERS or sum(map(str.isdigit, text)) >= _LEAST_DIGITS:
            yield Span.of(found)


def _shared(first: Token, words: list[str]) -> list[Token]:
    ways = (zip(first.onwards(down), words, strict=False) for down in (False, True))
    same = (takewhile(lambda pair: pair[0].text == pair[1], way) for way in ways)
    return max(([token for token, _ in pairs] for pairs in same), key=len)
