"""The words around a span that may say what it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from statistics import median

from babel.core import get_global
from babel.numbers import get_territory_currencies

from ...boxes import Box
from ...pages.spans import Span
from ...pages.words import Layout, Run
from .nodes import Leaf
from .values import places

_MOST_WORDS = 6  # of a label
_HEADINGS = 4
_HEADING_ROWS = 14  # how far above a value its section's heading may stand
_SHORT = 4  # letters. So short a label, as "No." is, goes with the words before it
_NEAR = 2.2  # line heights, from a value up to its label
_FIGURE = re.compile(r"(?<![^\s:])\S*\d[^\s:]*|\s[-\u2013\u2014/]\s|[|•·●▪;]|\.{3,}|_{2,}")
_WORD = re.compile(r"[^\W\d_]+")
_UNIT = re.compile(r"\W*(?:[A-Z]{2})?\W*")
_CAPITALS = re.compile(r"\b[A-Z]{3}\b")
_ONLINE = re.compile(r"(?<!\S)(?:\S+@|www\.|https?:)\S+", re.IGNORECASE)
_SPACED = re.compile(r"\b(?:[^\W\d] ){4,}[^\W\d]\b")  # l i k e   t h i s
_DATE = Leaf(format="date")


@dataclass(frozen=True)
class Labels:
    near: str  # the words just before it
    lead: str  # with those before them in their line
    above: str
    headings: tuple[str, ...]  # the lines of few words above it, the nearest first
    own: str  # itself, if it could be a label
    between: int  # the figures from `near` to it
    is_far: bool  # from `near`, with a line of another column over it
    is_above_taken: bool  # by a value beside it
    is_label: bool  # itself, of a value beside it
    is_last: bool  # in its row

    @property
    def headed(self) -> str:
        """A label of one word after its section's heading: "Seller Number"."""
        is_plain = self.headings and len(self.near.split()) == 1
        return f"{self.headings[0]} {self.near}" if is_plain else ""

    @property
    def texts(self) -> list[str]:
        words = words_in(f"{self.headed or self.near} {self.above}")
        return [self.near, self.lead, self.above, self.own, self.headed, *self.headings, *words]


def words_in(label: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(label) if len(word) > 1]


def plain(text: str) -> str:
    """Its last few words, without figures or capitals, which an encoder takes for meaning."""
    words = [word.strip(":#*,()\uff1a") for word in _FIGURE.sub(" ", _masked(text)).split()]
    return in_sentence_case([word for word in words if _WORD.search(word)][-_MOST_WORDS:])


def in_sentence_case(words: list[str]) -> str:
    text = " ".join(word.lower() if word.isupper() else word for word in words)
    return text[:1].upper() + text[1:]


@lru_cache(maxsize=4096)
def _masked(text: str) -> str:
    """With figures for its dates, and without currencies or names on the internet."""
    for start, end in places(text, _DATE):
        text = text[:start] + "0" * (end - start) + text[end:]
    text = _SPACED.sub(lambda word: word[0].replace(" ", ""), _ONLINE.sub("0", text))
    return _CAPITALS.sub(lambda code: " " if code[0] in _currencies() else code[0], text)


@cache
def _currencies() -> set[str]:
    """Those in use. Older codes include words such as "VAT"."""
    territories = get_global("territory_currencies")
    return {code for territory in territories for code in get_territory_currencies(territory)}


class Labeller:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.height = median(run.box.height for run in layout.runs) or 1
        self.size = median(run.size for run in layout.runs)
        self.beside = cache(layout.level_with)

    def of(self, span: Span) -> Labels:
        run, start, _ = first = span.pieces[0]
        left = self._left_of(run)
        before = [*(each.text for each in left), run.text[:start]]
        near, between, source = _nearest(before)
        lead = plain(" ".join(before[source:]))
        reach = Box.union([first.box, *(each.box for each in [*left, run][source : source + 1])])
        over = next(self._over(run, first.box), None)
        if over and run.box.y0 - over.box.y1 > _NEAR * max(self.height, run.box.height):
            over = None
        is_labelled = bool(plain(run.text[:start]))
        rest = span.pieces[-1].run.text[span.pieces[-1].end :]
        return Labels(
            lead if len(near) <= _SHORT else near,
            lead,
            _words_over(over) if over and not is_labelled else "",
            tuple(islice(filter(None, map(self._as_heading, self._over(run, reach))), _HEADINGS)),
            _heading(span.text),
            between,
            source < len(left) and over is not None and not self._left_of(over),
            over is not None and self._is_taken(over),
            not any(map(str.isdigit, span.text)) and not left and self._is_taken(run),
            not _FIGURE.search(rest) and self.beside(run)[-1] is run,
        )

    def is_first(self, run: Run) -> bool:
        """Of a block of lines."""
        over = next(self._over(run, run.box), None)
        return over is None or run.box.y0 - over.box.y1 > self.height

    def _as_heading(self, run: Run) -> str:
        """Neither a label with its value, nor that value."""
        left = self._left_of(run)
        is_value = bool(left) and left[-1].text.rstrip().endswith(":")
        return "" if is_value or self._is_taken(run) else _heading(run.text)

    def _left_of(self, run: Run) -> list[Run]:
        return [each for each in self.beside(run) if each.box.x0 < run.box.x0]

    def _over(self, run: Run, column: Box) -> Iterator[Run]:
        own = self._layout.row_of[run]
        for row in reversed(self._layout.rows[max(own - _HEADING_ROWS, 0) : own]):
            shares = [(each.box.intersection(column).width, each) for each in row]
            width, best = max(shares, key=lambda share: share[0])
            if width > 0 and not best.is_level_with(run):
                yield best

    def _is_taken(self, label: Run) -> bool:
        later = [each for each in self.beside(label) if each.box.x0 > label.box.x0]
        value = later[0].text if later else ""
        has_colon = value.startswith(":") or (label.text.endswith(":") and not value.endswith(":"))
        is_followed = bool(value) and (has_colon or 2 * sum(map(str.isdigit, value)) > len(value))
        return is_followed or any(map(str.isdigit, label.text)) or ": " in label.text.rstrip()


def _nearest(before: list[str]) -> tuple[str, int, int]:
    """The last words, how many figures follow them, and which of the texts has them."""
    between = 0
    for index, text in reversed(list(enumerate(before))):
        parts = _FIGURE.split(_masked(text))
        for count, part in enumerate(reversed(parts)):
            is_unit = _UNIT.fullmatch(part) and (count + 1 < len(parts) or any(before[:index]))
            if plain(part) and not (is_unit and ":" not in part):
                return plain(part), between + count, index
        between += len(parts) - 1
    return "", 0, len(before) - 1


def _words_over(run: Run) -> str:
    return plain(run.text) if len(run.text.split()) <= _MOST_WORDS else ""


def _heading(text: str) -> str:
    return "" if any(map(str.isdigit, text)) or len(text.split()) > 5 else plain(text)
