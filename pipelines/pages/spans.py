"""A stretch of a page's own characters, on one line or several."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from ..boxes import Box
from .words import Run, Token, tokens_of

_SIGN = re.compile(r"(?<![^\s:(])[-+\u2212#]$")
_CLOSERS = {")": "(", "]": "["}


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
        """Without its minus, its currency or its percent sign, a number says something else."""
        pieces = list(self.pieces)
        run, start, _ = pieces[0]
        before = run.text[:start]
        if run.text[start].isdigit() and _is_currency(before.rstrip(" -")[-1:]):
            before = before.rstrip(" -")[:-1]
        before = _SIGN.sub("", before) if re.match(r"\W*\d", run.text[len(before) :]) else before
        if before.endswith("(") and ")" in self.text.partition("(")[0]:
            before = before[:-1]
        pieces[0] = pieces[0]._replace(start=len(before))
        run, _, end = pieces[-1]
        after = run.text[end:]
        sign, rest = after.lstrip()[:1], after.lstrip()[1:]
        is_unit = (sign in ("%", "°") or _is_currency(sign)) and not re.match(r" ?\d", rest)
        is_open = sign in _CLOSERS and self.text.count(_CLOSERS[sign]) > self.text.count(sign)
        if is_open or (is_unit and run.text[end - 1].isdigit()):
            pieces[-1] = pieces[-1]._replace(end=len(run.text) - len(rest))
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


def _is_currency(sign: str) -> bool:
    return bool(sign) and unicodedata.category(sign) == "Sc"
