"""Every stretch of a page's words that has about the form of a question's known answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from ...pages.spans import Piece, Span
from ...pages.words import Layout, Run, Token
from ..shapes import SHAPES

MOST_LINES = 8
_MOST_TOKENS = 24  # of a stretch that starts and ends inside a line
_SLACK = 0.3  # in the share of digits
_LABELLED = re.compile(r"[:\uff1a]\s*$")
_NEXT = re.compile(r"\W*(?:[(\uff08]|\w+\.? ?[:\uff1a])")  # an aside, or the next label


@dataclass(frozen=True)
class Form:
    """Bounds on an answer, in letters and digits. They only save time, so they are wide."""

    shortest: int = 1
    longest: int = 1000
    least_digits: float = 0
    most_digits: float = 1
    lines: int = MOST_LINES
    starts_anywhere: bool = True  # or only where a line or a phrase does
    ends_anywhere: bool = True

    @classmethod
    def of(cls, spans: Sequence[Span]) -> Self:
        texts = ["".join(span.words) for span in spans]
        sizes, digits = list(map(len, texts)), list(map(_digits, texts))
        lines = max(len(span.pieces) for span in spans)
        is_words = min(digits) < 0.5  # which may wrap, or be two words where one was seen
        firsts, lasts = ([span.pieces[at] for span in spans] for at in (0, -1))
        return cls(
            max(min(sizes) // 3, 1),
            2 * max(sizes) + 30 * is_words + 4,
            min(digits) - _SLACK - 0.2 * (not is_words),
            max(digits) + _SLACK,
            min(lines + 2 * is_words, MOST_LINES),
            not is_words or not all(_is_edge(each.run, each.start) for each in firsts),
            not is_words or not all(_is_edge(each.run, each.end) for each in lasts),
        )

    def allows(self, text: str) -> bool:
        is_sized = self.shortest <= len(text) <= self.longest
        return is_sized and self.least_digits <= _digits(text) <= self.most_digits

    def suits(self, text: str) -> bool:
        """However far it is from the others, a word is no answer where all were figures."""
        return self.least_digits <= 0 or not text.isalpha()


def stretches(layout: Layout, form: Form) -> list[Span]:
    spans: list[Span] = []
    for run in layout.runs:
        for tokens in (*_within(run, form), *_wrapped(run, form.lines)):
            if form.allows("".join(token.text for token in tokens)):
                spans.append(Span.of(tokens))
        for shape in (SHAPES["date"], SHAPES["time"]):  # which OCR may have run together
            shaped = (Span((Piece(run, *match.span()),)) for match in shape.finditer(run.text))
            spans += (span for span in shaped if form.allows("".join(span.words)))
    return list(dict.fromkeys(spans))


def _within(run: Run, form: Form) -> Iterator[list[Token]]:
    own = run.tokens
    tokens = own + run.wraps_to.tokens if run.wraps_to else own
    starts = [n for n, t in enumerate(own) if form.starts_anywhere or _is_edge(run, t.start)]
    ends = [n for n, t in enumerate(tokens, 1) if form.ends_anywhere or _is_edge(t.run, t.end)]
    for start, end in product(starts, ends):
        if 0 < end - start <= _MOST_TOKENS or end == len(own):
            yield tokens[start:end]


def _is_edge(run: Run, at: int) -> bool:
    """Whether more than a space parts the words on either side."""
    around = run.text[max(at - 2, 0) : at + 2]
    return at in (0, len(run.text)) or not all(map(str.isalpha, around.replace(" ", "", 1)))


def _wrapped(first: Run, lines: int) -> Iterator[list[Token]]:
    """From its start or its label's end, across the page or down its column."""
    starts = [
        at for at, each in enumerate(first.tokens) if _LABELLED.search(first.text, 0, each.start)
    ]
    for start in {0, *starts}:
        for down in (False, True):
            tokens, run = first.tokens[start:], first
            for _ in range(lines - 1):
                if (run := run.below if down else run.next_in_reading) is None:
                    break
                for count, token in enumerate(run.tokens, 1):
                    if count == len(run.tokens) or _NEXT.match(run.text, token.end):
                        yield tokens + run.tokens[:count]
                tokens = tokens + run.tokens


def _digits(text: str) -> float:
    return sum(not letter.isalpha() for letter in text) / (len(text) or 1)
