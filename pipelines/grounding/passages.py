"""A page's lines as they are read, and how near each is to the words of a question."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from ..boxes import Box
from ..pages.words import Layout, Run, spaced

Line = tuple[Run, ...]  # a table's row, or one column's part of a row of prose

_PROSE_WORDS = 7  # in a line of running text
_STEM = 5  # letters. Most languages inflect at the end.
_REACH, _FADING = 4, 0.6  # in lines, and for each, of what a word counts for
_TELLING = 8  # characters; a shorter line may be in a passage by chance


def is_prose(layout: Layout) -> bool:
    return 2 * sum(len(run.tokens) for run in layout.runs if _is_long(run)) > len(layout.tokens)


class Passages:
    def __init__(self, layout: Layout, words: Iterable[str], found: Sequence[str] = ()) -> None:
        """`found` are the passages that a search of the file chose on this page, best first."""
        self._found = [list(_printing(layout, passage)) for passage in found]
        self._lines = list(_lines(layout, [run for runs in self._found for run in runs]))
        self._line_of = {run: line for line in self._lines for run in line}
        self._below = {
            line: self._line_of[below]
            for line in self._lines
            if (below := next(filter(None, (run.below for run in line)), None))
        }
        having = defaultdict[str, set[Line]](set)
        for token in layout.tokens:
            having[stem(token.text)].add(self._line_of[token.run])
        self._having = [having[each] for each in sorted(set(map(stem, words)))]

    @property
    def printed(self) -> float:
        """The share of the words that the page has."""
        return sum(map(bool, self._having)) / (len(self._having) or 1)

    def nearness(self, run: Run) -> float:
        """1 if its line has all the words. A rare word counts for more."""
        return self._nearness[self._line_of[run]]

    def text(self, most: int) -> str:
        """The lines that are nearest, within so many characters. A column is read to its end."""
        points, kept = defaultdict(float, self._nearness), set[Line]()
        for rank, runs in enumerate(self._found, 1):
            for line, share in self._spread(map(self._line_of.__getitem__, runs)).items():
                points[line] += share / (2 * rank)
        is_long = sum(len(_text(line)) + 1 for line in self._lines) > most
        near = [line for line in self._lines if points[line] or not (is_long and any(self._found))]
        room = most
        for line in sorted(near, key=lambda line: -points[line]):
            if (room := room - len(_text(line)) - 1) < 0 and kept:
                break
            kept.add(line)
        return "\n".join(map(_text, self._in_order(kept)))[:most]

    @cached_property
    def _nearness(self) -> defaultdict[Line, float]:
        rarities = [math.log(1 + len(self._lines) / (len(lines) or 1)) for lines in self._having]
        nearness = defaultdict[Line, float](float)
        for lines, rarity in zip(self._having, rarities, strict=True):
            for line, share in self._spread(lines).items():
                nearness[line] += share * rarity / sum(rarities)
        return nearness

    def _spread(self, lines: Iterable[Line]) -> dict[Line, float]:
        """1 for these, and less and less up and down their columns."""
        shares = dict.fromkeys(lines, 1.0)
        for step in range(1, _REACH + 1):
            pairs = [pair for pair in self._below.items() if not shares.keys().isdisjoint(pair)]
            shares = {line: _FADING**step for pair in pairs for line in pair} | shares
        return shares

    def _in_order(self, kept: set[Line]) -> Iterator[Line]:
        for line in self._lines:
            while line in kept:
                kept.remove(line)
                yield line
                line = self._below.get(line, line) if _is_long(line[0]) else line


def _lines(layout: Layout, found: Sequence[Run]) -> Iterator[Line]:
    """A row is cut between two columns of prose, or between a passage and what stands beside it."""
    long = set(filter(_is_long, layout.runs))
    prose = {*long, *(run.below for run in long if run.below and run.below.text[0].isalpha())}
    prose |= {run for run in layout.runs if run.below in long and run.text[0].isalpha()}
    column = Box.union(run.box for run in found or layout.runs)

    def are_apart(pair: tuple[Run, Run]) -> bool:
        one, other = (run.box.intersection(column).width > 0 for run in pair)
        return one != other or prose.issuperset(pair)

    for row in layout.rows:
        cuts = (at for at, pair in enumerate(pairwise(row), 1) if are_apart(pair))
        yield from (tuple(row[start:end]) for start, end in pairwise([0, *cuts, len(row)]))


def _is_long(run: Run) -> bool:
    return sum(token.text.isalpha() for token in run.tokens) >= _PROSE_WORDS


def _printing(layout: Layout, passage: str) -> Iterator[Run]:
    words = spaced(passage)
    for row in layout.rows:
        own = [run for run in row if spaced(run.text) in words]
        yield from own if any(len(run.text) >= _TELLING for run in own) else ()


def stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM] if word.isalpha() else word


def _text(line: Line) -> str:
    return " ".join(run.text for run in line)
