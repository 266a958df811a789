"""A stretch of a page's own characters, on one line or several."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from ..boxes import Box
from .words import MARKS, Run, Token, tokens_of

_CURRENCY = "[$¢-¥\u0e3f\u20a0-\u20c0\uffe5]"
_MINUS = "-\u2013\u2212"
_FREE = r"(?<![^\s:=(\[])"  # not joined to a word before it, as in 10-45
_BEFORE_FIGURE = re.compile(
    rf"(?:{_FREE}[{_MINUS}+±#<>≤≥~])?(?:{_CURRENCY} ?[{_MINUS}]?\.?|{_FREE}\.)?$"
)
_AFTER_FIGURE = re.compile(rf"(?: ?(?:[%‰]|°[CF]?|{_CURRENCY})(?! ?\d))?(?:[-+](?!\S))?")
_AFTER_WORD = re.compile(r"(?:\+\+?|#|(?<=\b[A-Z])-)(?!\w)")  # C++, or a grade
_AMOUNT = re.compile(r"\W*\d[\d,. ]*[.,]\d\d\W*")


class Piece(NamedTuple):
    run: Run
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.run.text[self.start : self.end]

    @property
    def box(self) -> Box:
        return self.run.box_of(self.start, self.end)

    @property
    def tokens(self) -> list[Token]:
        return [each for each in self.run.tokens if self.start < each.end and each.start < self.end]


@dataclass(frozen=True)
class Span:
    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, tokens: Sequence[Token]) -> Self:
        """From the first to the last, with their signs and brackets, and whole lines between."""
        runs = [(run, list(own)) for run, own in groupby(tokens, lambda token: token.run)]
        pieces = [Piece(run, 0, len(run.text)) for run, _ in runs]
        pieces[0] = pieces[0]._replace(start=tokens[0].start)
        pieces[-1] = pieces[-1]._replace(end=tokens[-1].end)
        return cls(tuple(pieces)).with_signs()

    def with_signs(self) -> Self:
        """Without its minus, point, currency or brackets, a value says something else."""
        pieces, text = list(self.pieces), self.text
        (first, start, _), (last, _, end) = pieces[0], pieces[-1]
        if text[0].isdigit() and (sign := _BEFORE_FIGURE.search(first.text[:start])):
            start = sign.start()
        while end < len(last.text) and unicodedata.category(last.text[end]).startswith("M"):
            end += 1
        if sign := (_AFTER_FIGURE if text[-1].isdigit() else _AFTER_WORD).match(last.text, end):
            end = end if _is_the_next_cells(sign[0], last) else sign.end()
        opens, closes = first.text[:start].endswith("("), last.text[end:].startswith(")")
        is_negative = opens and closes and bool(_AMOUNT.fullmatch(text))
        start -= is_negative or (opens and ")" in text.partition("(")[0])
        end += is_negative or (closes and "(" in text.rpartition(")")[2])
        pieces[0] = pieces[0]._replace(start=start)
        pieces[-1] = pieces[-1]._replace(end=end)
        return type(self)(tuple(pieces))

    @cached_property
    def text(self) -> str:
        return " ".join(piece.text.strip() for piece in self.pieces)

    @cached_property
    def words(self) -> list[str]:
        """As tokens."""
        return tokens_of(self.text)

    @cached_property
    def box(self) -> Box:
        return Box.union(piece.box for piece in self.pieces)

    @property
    def tick(self) -> bool | None:
        """Whether it lies in one option, whose box is ticked. None if it lies in none.

        Boxes follow their words on a line that ends with one. A label ends an option.
        """
        run, start, end = self.pieces[0]
        if not any(piece.run.has_marks for piece in self.pieces):
            return None
        if not MARKS.keys().isdisjoint(self.text):
            return False
        outwards = run.text[end:].lstrip(":") if run.text[-1] in MARKS else run.text[:start][::-1]
        return next((MARKS.get(sign) for sign in outwards if sign in MARKS or sign == ":"), None)


def _is_the_next_cells(sign: str, run: Run) -> bool:
    """Accounts set a currency at the left of its column, close to the figure before it."""
    following = run.next_in_reading
    is_beside = following is not None and following.is_level_with(run)
    return sign in (" $", " £") and is_beside and run.text.endswith(sign)
