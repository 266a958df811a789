"""OCR's lines as tokens, and the ways in which an eye may go from one line to the next."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal

from ...models.ocr import UNSPACED, WORD, Line, Word
from ...models.ocr_letters import Rival
from ..boxes import Box
from .turns import box_of

EMPTY, TICKED = "☐", "☒"
MARKS = dict.fromkeys(f"{EMPTY}□", False) | dict.fromkeys(f"{TICKED}☑", True)  # whether ticked

_MAX_GAP = 2.5  # between the lines of one passage, in line heights
_MOST_BETWEEN = 100  # lines in reading order, from one to that below it
_PROSE_WORDS = 3  # in lower case, on one line
_HEADING_ROWS = 20  # how far above a cell its column's name may stand
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d)(?<!^0)[.,](?=\d{3}(?!\d))")


def tokens_of(text: str) -> list[str]:
    """Words and numbers, without case, accents or punctuation: "RM1,200.50" is rm and 1200.50."""
    if text.isascii():  # the usual case, several times as fast
        return [_plain(token) for token in _TOKEN.findall(text.lower())]
    return [token for token, _, _ in placed_tokens(text)]


def placed_tokens(text: str) -> Iterator[tuple[str, int, int]]:
    """Each with where it starts and ends in the text."""
    letters = [
        (letter, index)
        for index, character in enumerate(text)
        for letter in unicodedata.normalize("NFKD", character.casefold())
        if not unicodedata.combining(letter)
    ]
    for token in _TOKEN.finditer("".join(letter for letter, _ in letters)):
        start, end = letters[token.start()][1], letters[token.end() - 1][1] + 1
        yield _plain(token[0]), start, end


def _plain(token: str) -> str:
    return token if token.isalnum() else _THOUSANDS.sub("", token).replace(",", ".")


def spaced(text: str) -> str:
    """Its tokens between spaces, so that `in` finds whole words only."""
    return f" {' '.join(tokens_of(text))} "


@dataclass(frozen=True, eq=False)
class Token:
    text: str
    run: "Run"
    start: int  # in the run's text
    end: int
    word: tuple[int, int]  # the start and end of that which it is part of

    @cached_property
    def box(self) -> Box:
        """Of its word."""
        return self.run.box_of(*self.word)

    def onwards(self, down: bool) -> Iterator["Token"]:
        """From here on: across the page, or down its own column."""
        run, start = self.run, self.run.tokens.index(self)
        while run:
            yield from run.tokens[start:]
            run, start = run.below if down else run.next_in_reading, 0


class Run:
    """One of OCR's lines."""

    def __init__(self, line: Line) -> None:
        self.box = box_of(line)
        self.text = line.text
        self.source: Literal["ocr", "text_layer"] = line.source
        self._line = line
        self._words = list(zip(WORD.finditer(line.text), line.words, strict=False))
        self.tokens = [
            Token(text, self, at.start() + start, at.start() + end, at.span())
            for at in WORD.finditer(line.text)
            for text, start, end in placed_tokens(at[0])
        ]
        self.next_in_reading: Run | None = None
        self.below: Run | None = None

    @cached_property
    def size(self) -> float:
        """Of its print. Height alone depends on which letters it has."""
        return math.sqrt(max(self.box.area, 1) / len(self.text))

    @cached_property
    def has_marks(self) -> bool:
        return not MARKS.keys().isdisjoint(self.text)

    @cached_property
    def wraps_to(self) -> "Run | None":
        """In running text, the next line of its paragraph. Only a space parts the two."""
        if not (below := self.below) or ": " in self.text + below.text:
            return None
        a, b = self.box, below.box
        is_close = b.y0 - a.y1 < a.height and -4 * a.height < b.x0 - a.x0 < a.height
        is_prose = sum(word.islower() for word in self.text.split()) >= _PROSE_WORDS
        return below if is_prose and is_close and a.x1 + below.first_word > b.x1 else None

    @property
    def first_word(self) -> float:
        """The width that it would take on the line before."""
        return self.box.width * (len(self.text.split()[0]) + 1) / len(self.text)

    @cached_property
    def _letters(self) -> list[Box | None]:
        return _letter_boxes(self._line)

    def box_of(self, start: int, end: int) -> Box:
        """Of some of its characters."""
        return Box.union([box for box in self._letters[start:end] if box] or [self.box])

    def sureness_of(self, start: int, end: int) -> list[float]:
        """OCR's, of each word among some of its characters."""
        return [word.sureness for at, word in self._words if start < at.end() and at.start() < end]

    def rivals_of(self, start: int, end: int) -> list[Rival]:
        """What OCR nearly read among some of its characters, counted from the first of those."""
        every = (rival.moved(at.start()) for at, word in self._words for rival in word.rivals)
        return [each.moved(-start) for each in every if start <= each.start and each.end <= end]

    def is_level_with(self, other: "Run") -> bool:
        """Not if they share a column. Where paper curls, the boxes of its lines overlap."""
        shared, (a, b) = self.box.intersection(other.box), (self.box, other.box)
        is_stacked = shared.width > max(min(a.width, b.width) / 2, 2 * min(a.height, b.height))
        return self is other or (shared.height > min(a.height, b.height) / 2 and not is_stacked)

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
        self.rows = _rows([run for run in runs if run.tokens])
        self.runs = [run for row in self.rows for run in row]
        for run, following in pairwise(self.runs):
            run.next_in_reading = following if run.is_near(following) else None
        for index, run in enumerate(self.runs):
            later = self.runs[index : index + _MOST_BETWEEN]
            run.below = next((other for other in later if run.is_over(other)), None)

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for run in self.runs for token in run.tokens]

    @cached_property
    def row_of(self) -> dict[Run, int]:
        return {run: number for number, row in enumerate(self.rows) for run in row}

    def level_with(self, run: Run) -> list[Run]:
        """Itself too, from the left. A curled page's rows are not ours, so the next ones count."""
        near = self.rows[max(self.row_of[run] - 1, 0) : self.row_of[run] + 2]
        level = (each for row in near for each in row if each.is_level_with(run))
        return sorted(level, key=lambda each: each.box.x0)

    def heading(self, run: Run) -> list[Token]:
        """The nearest words above a figure in its column."""
        rows = self.rows[max(self.row_of[run] - _HEADING_ROWS, 0) : self.row_of[run]]
        column = (o for row in reversed(rows) for o in row if o.box.intersection(run.box).width > 0)
        return next((o.tokens for o in column if all(t.text.isalpha() for t in o.tokens)), [])

    def passages(self) -> Iterator[Iterator[Token]]:
        return (token.onwards(down) for token in self.tokens for down in (False, True))

    def parted(self, box: Box) -> tuple["Layout", "Layout"]:
        """The words whose middle is in the box, and the others."""
        inside, outside = [], []
        for run in self.runs:
            words = [(word, run.box_of(*word.span())) for word in WORD.finditer(run.text)]
            for is_in, group in groupby(words, lambda each: box.holds(Box(*each[1].center * 2))):
                own = list(group)
                text = run.text[own[0][0].start() : own[-1][0].end()]
                line = Line(text, tuple(Word(word[0], at) for word, at in own), run.source)
                (inside if is_in else outside).append(line)
        return Layout(inside), Layout(outside)

    def beside(self, run: Run) -> list[Token]:
        """Of its whole row."""
        return [token for other in self.runs if other.is_level_with(run) for token in other.tokens]

    def above(self, run: Run) -> list[Token]:
        over = [other for other in self.runs if other.is_over(run)]
        return over[-1].tokens if over else []


def _letter_boxes(line: Line) -> list[Box | None]:
    """For each character but spaces, an even share of its word's box."""

    def shares(word: Word) -> list[Box]:
        box, count = Box(*word.edges), len("".join(word.text.split()))
        if box.height > 2 * box.width:  # a narrow letter, or print that runs down the page
            return [box] * count
        edges = [box.x0 + box.width * n / max(count, 1) for n in range(count)] + [box.x1]
        return [box._replace(x0=x0, x1=x1) for x0, x1 in pairwise(edges)]

    boxes, last = (box for word in line.words for box in shares(word)), Box(*line.words[-1].edges)
    return [None if character.isspace() else next(boxes, last) for character in line.text]


def _rows(runs: list[Run]) -> list[list[Run]]:
    rows: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.box.center[1]):
        if rows and run.is_level_with(rows[-1][0]):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [sorted(row, key=lambda run: run.box.x0) for row in rows]


NO_WORDS = Layout(())
