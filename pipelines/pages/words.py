"""OCR's lines as tokens, and the ways in which an eye may go from one line to the next."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ...models.ocr import Line
from ..boxes import Box

_MAX_GAP = 2  # between the lines of one passage, in line heights
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and hanzi, where each character is a token
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d)(?<!^0)[.,](?=\d{3}(?!\d))")


def tokens_of(text: str) -> list[str]:
    """Words and numbers, without case, accents or punctuation: "RM1,200.50" is rm and 1200.50."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [_THOUSANDS.sub("", token).replace(",", ".") for token in _TOKEN.findall(plain)]


def spaced(text: str) -> str:
    """Its tokens between spaces, so that `in` finds whole words only."""
    return f" {' '.join(tokens_of(text))} "


@dataclass(frozen=True)
class Token:
    text: str
    box: Box  # of the word that it is part of
    run: "Run"


class Run:
    """One of OCR's lines."""

    def __init__(self, line: Line) -> None:
        self.box = Box.union(Box(*word.edges) for word in line.words)
        self.tokens = [
            Token(text, box, self) for word, box in _words(line) for text in tokens_of(word)
        ]
        self.next_in_reading: Run | None = None
        self.below: Run | None = None

    def is_level_with(self, other: "Run") -> bool:
        shared = self.box.intersection(other.box).height
        return shared > min(self.box.height, other.box.height) / 2

    def is_near(self, other: "Run") -> bool:
        gap = -self.box.intersection(other.box).height
        return gap <= _MAX_GAP * max(self.box.height, other.box.height)

    def is_over(self, other: "Run") -> bool:
        shares_column = self.box.intersection(other.box).width > 0
        is_higher = self.box.center[1] < other.box.center[1] and not self.is_level_with(other)
        return shares_column and is_higher and self.is_near(other)


class Layout:
    def __init__(self, lines: Sequence[Line]) -> None:
        runs = (Run(line) for line in lines if line.words)
        self.runs = _in_reading_order([run for run in runs if run.tokens])
        for run, following in pairwise(self.runs):
            run.next_in_reading = following if run.is_near(following) else None
        for index, run in enumerate(self.runs):
            run.below = next((other for other in self.runs[index:] if run.is_over(other)), None)

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for run in self.runs for token in run.tokens]

    def passages(self) -> Iterator[Iterator[Token]]:
        """From each token on: across the page, and down its own column."""
        for run in self.runs:
            for start in range(len(run.tokens)):
                yield _onwards(run, start, down=False)
                yield _onwards(run, start, down=True)

    def beside(self, run: Run) -> list[Token]:
        """Of its whole row."""
        return [token for other in self.runs if other.is_level_with(run) for token in other.tokens]

    def above(self, run: Run) -> list[Token]:
        over = [other for other in self.runs if other.is_over(run)]
        return over[-1].tokens if over else []


def _words(line: Line) -> Iterator[tuple[str, Box]]:
    """Split at the line's own spaces: in mixed scripts, OCR's words are single characters."""
    boxes = [Box(*word.edges) for word in line.words for _ in word.text.replace(" ", "")]
    for word in re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", line.text):
        own, boxes = boxes[: len(word)], boxes[len(word) :]
        yield word, Box.union(own or [Box(*line.words[-1].edges)])


def _in_reading_order(runs: list[Run]) -> list[Run]:
    rows: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.box.center[1]):
        if rows and run.is_level_with(rows[-1][0]):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [run for row in rows for run in sorted(row, key=lambda run: run.box.x0)]


def _onwards(run: Run | None, start: int, down: bool) -> Iterator[Token]:
    while run:
        yield from run.tokens[start:]
        run, start = run.below if down else run.next_in_reading, 0


NO_WORDS = Layout(())
