"""The spans of a page that might be the answer."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..pages.matcher import aligned, is_like
from ..pages.spans import Piece, Span
from ..pages.words import Layout, Run, Token
from .needs import Need
from .readings import NEAR, Said
from .shapes import SHAPES, has_shape, is_field

_MOST_LINES = 5  # of one value
_MOST_WORDS = 48  # of a reading that may be one value
_LABEL = re.compile(r"[^\d:\uff1a]*[^\W\d][^\d:\uff1a]*[:\uff1a]")
_ASIDE = re.compile(r"\s*[(\uff08][^()]*[)\uff09]?\W*$")
_UNIT = re.compile(r"(?<![^\W\d])[A-Z]{2,3} ?$")


def candidates(layout: Layout, need: Need, readings: Iterable[Said]) -> list[Span]:
    short = [said.words for said in readings if len(said.words) <= _MOST_WORDS]
    read = (span for words in short for span in aligned(layout, words, NEAR))
    spans = dict.fromkeys([*read, *_offered(layout, need)])
    return [span for span in spans if span.words and not need.is_echoed_by(span.words)]


@lru_cache(8)
def _offered(layout: Layout, need: Need) -> list[Span]:
    spans: list[Span] = []
    for run in layout.runs:
        spans += _shaped(run, need)
        for value in _values(run, need):
            spans.append(Span.of(value))
            spans += _wrapped(value, need)
    return spans


def _shaped(run: Run, need: Need) -> Iterator[Span]:
    for match in SHAPES[need.kind].finditer(run.text) if need.kind in SHAPES else ():
        yield Span((Piece(run, *match.span()),)).with_signs()
        if need.kind == "amount" and (unit := _UNIT.search(run.text, 0, match.start())):
            yield Span((Piece(run, unit.start(), match.end()),))


def _values(run: Run, need: Need) -> Iterator[list[Token]]:
    """The line: whole, after its label, and without a closing aside in brackets."""
    label, aside = _LABEL.match(run.text), _ASIDE.search(run.text)
    cues = [each for each in run.tokens if any(is_like(each.text, cue) for cue in need.subject)]
    starts = {0, label.end() if label else 0, cues[-1].end if cues else 0}
    for start in sorted(starts):
        for end in sorted({len(run.text), aside.start() if aside else len(run.text)}):
            if tokens := [each for each in run.tokens if start <= each.start < end]:
                yield tokens


def _wrapped(first: list[Token], need: Need) -> Iterator[Span]:
    """With the lines that it may run on to: down its column, or as the page is read."""
    if need.kind in SHAPES or need.kind == "number" or first[-1] is not first[0].run.tokens[-1]:
        return
    is_address = need.kind == "address"
    for down in (True, False) if is_address else (True,):
        tokens, run = first, first[0].run
        for _ in range(_MOST_LINES - 1 if is_address else 1):
            run = run.below if down else run.next_in_reading
            if run is None or is_field(run.text) or run.has_marks:
                break
            span = Span.of(tokens := tokens + run.tokens)
            if not is_address or has_shape(span.text, "address"):
                yield span
