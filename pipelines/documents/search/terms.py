"""Text as the index takes it: in passages, and with spaces around the words of every script."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ....models.ocr import UNSPACED
from ...grounding.needs import ASIDES
from ...pages.words import tokens_of

PASSAGE = 600  # characters
_MOST_TERMS = 48
_SLIPS = 0.2  # the share of a name's uses that may be another word, or a web address
_OF_ANY_FILE = ASIDES.union(
    tokens_of("about briefly describe document explain file give pdf summarise summarize summary")
)

# With Thai, Lao, Burmese and Khmer, and with Korean, whose words carry their particles.
_RUN = re.compile(f"[{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7af]+")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_AFTER_A_LABEL = re.compile(r"[\n:\uff1a]|\S*\d\S*")
_ROW_END = re.compile(r"(?<=[^\W\d])(?:[^\w,]*? [^\w\s,]?\d++(?:[.,]\d++)*+){2,}+[^\w,]*+$")
_CITED = r"\b(fig|tab|abb|exh|chart)[^\W\d]{0,6}\.? ?(\d+(?:\.\d+)?)(?!\d)"
_LEADER = re.compile(r"(?:[._\u2026-] ?){4,}")


def passages(text: str) -> Iterator[str]:
    """Whole lines, in pieces of about the same length."""
    lines = [" ".join(line.split()) for line in _LEADER.sub(" ", text).splitlines()]
    lines = [
        part
        for line in filter(None, lines)
        for part in ([line] if len(line) < PASSAGE else textwrap.wrap(line, PASSAGE // 4))
    ]
    total = sum(map(len, lines))
    each, length, held = total / max(-(-total // PASSAGE), 1), 0, []
    for line in lines:
        if held and length + len(line) / 2 > each:
            yield "\n".join(held)
            length, held = length - each, []
        length += len(line)
        held.append(line)
    if held:
        yield "\n".join(held)


def labels_in(text: str) -> Iterator[str]:
    """The few words that stand alone on a line, or before a colon or a figure."""
    parts = map(str.strip, _AFTER_A_LABEL.split(text))
    return (
        part for part in parts if 1 < len(part) <= 40 and part.count(" ") < 4 and part[0].isalpha()
    )


def names_in(text: str, terms: Iterable[str]) -> Iterator[str]:
    """Those that it nearly always writes with a capital, as it most often does."""
    for term in terms:
        spellings = Counter(re.findall(rf"(?i)\b{re.escape(term)}\b", text))
        if len(term) > 1 and spellings[term] < _SLIPS * spellings.total():
            yield spellings.most_common(1)[0][0]


def spelled(text: str) -> str:
    """Where a script has no spaces, each two letters are a word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    text = _FIGURE.sub(lambda figure: f" {figure[0].replace(',', '').replace('.', '')} ", text)
    return _RUN.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} ", text)


def words_of(text: str) -> list[str]:
    """With their marks, which are the vowels of many scripts."""
    signs = (sign if unicodedata.category(sign)[0] in "LNM" else " " for sign in spelled(text))
    return "".join(signs).split()


def terms_of(query: str) -> list[str]:
    """The words that say what it is about."""
    words = dict.fromkeys(words_of(query[: 50 * _MOST_TERMS]))
    return [word for word in words if word not in _OF_ANY_FILE][:_MOST_TERMS]


def cited_in(query: str) -> set[tuple[str, str]]:
    """Its figures and tables, each by its kind and its number: "Figure 2" is "Fig. 2" too."""
    return set(re.findall(_CITED, query.lower()))


def captions_in(text: str) -> set[tuple[str, str]]:
    return set(re.findall(f"(?m)^{_CITED}", text.lower()))


def row_labels(text: str) -> Iterator[list[str]]:
    """The terms of each line that is a few words and then figures, as a table's rows are."""
    for line in text.splitlines():
        if (figures := _ROW_END.search(line)) and (label := terms_of(line[: figures.start()])):
            yield label
