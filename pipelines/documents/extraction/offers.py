"""The spans of a page that might be a leaf's value."""

import re
from collections.abc import Iterator

from ...grounding.candidates import candidates
from ...grounding.page_text import MOST_CHARACTERS
from ...grounding.readings import Said
from ...grounding.shapes import SHAPES, Kind
from ...pages.spans import Piece, Span
from ...pages.words import MARKS, Layout, Run
from .nodes import Leaf
from .values import Conventions, convert, places
from .wanted import Wanted

_LONGEST = 300  # characters
# Between the parts of a line that holds several values.
_PART = re.compile(rf"(?:(?! [-\u2013\u2014/] |, |: |[|•·●▪;\uff1a{''.join(MARKS)}]).)+")
_CODE = re.compile(r"(?<![\w/.-])(?=[\w/.-]*\d)\w(?:[\w/.-]*\w)?")
_GROUPED_CODE = re.compile(r"\b[A-Z]*\d[A-Z\d]*(?: [A-Z\d]{1,8}\b)+")
_CAPITALS = re.compile(r"\b[A-Z]{3,}\b")
_PLACE = re.compile(r"(?<=\d{4} )[^\W\d][^\d,|•·]*")  # after its postcode
_PHONE = re.compile(r"(?<![\w.-])\+?\(?\d(?:[ ()./-]{0,3}\d){6,14}(?!\d)")
_COLON = re.compile(r"\.? ?[:\uff1a]")
_SIGN = re.compile(r"[$¢-¥\u20a0-\u20c0]")
_PATTERNS: dict[Kind | None, list[re.Pattern[str]]] = {
    "name": [_PART],
    "address": [_PART],
    "phone": [_PHONE],
}
_TYPED = {"amount": Leaf(type="number"), "date": Leaf(format="date")}


def offers(layout: Layout, wanted: Wanted, said: Said, conventions: Conventions) -> list[Span]:
    """Only those that convert to the leaf's type."""
    leaf = wanted.leaf
    if not (spans := _typed(layout, leaf)):
        spans = list(_strings(layout, wanted, said)) if leaf.type in ("string", "boolean") else []
    return [
        span
        for span in dict.fromkeys(spans)
        if 0 < len(span.text) <= _LONGEST
        and span.pieces[0].start < MOST_CHARACTERS  # the model sees no more, and each costs more
        and not _is_label(span)
        and convert(span.text, leaf, conventions)
    ]


def _typed(layout: Layout, leaf: Leaf) -> list[Span]:
    return [Span((Piece(run, *at),)) for run in layout.runs for at in places(run.text, leaf)]


def _is_label(span: Span) -> bool:
    def has_colon(run: Run, end: int) -> bool:
        following = run.next_in_reading
        beside = following.text if following and following.is_level_with(run) else ""
        return bool(_COLON.match(run.text[end:] + beside))

    return any(has_colon(p.run, p.end) and not p.text[-1:].isdigit() for p in span.pieces)


def _strings(layout: Layout, wanted: Wanted, said: Said) -> Iterator[Span]:
    need = wanted.need
    yield from candidates(layout, need, [said])
    for kind, leaf in _TYPED.items():  # in any of the ways that they are written
        if need.kind in (kind, None):
            yield from _typed(layout, leaf)
    if need.kind in SHAPES and need.kind != "phone":
        return
    patterns = _PATTERNS.get(need.kind, [_PART, _CODE, _GROUPED_CODE, _CAPITALS, _PLACE])
    for run in layout.runs:
        for pattern in [*patterns, _SIGN] if wanted.leaf.enum else patterns:
            found = [match.span() for match in pattern.finditer(run.text)]
            spans = (_span(run, at) for at in found)
            yield from (s for s in spans if wanted.leaf.enum or not need.is_echoed_by(s.words))
            if need.kind == "address" and len(found) > 2:  # after the name that leads the line
                yield _span(run, (found[1][0], len(run.text)))


def _span(run: Run, at: tuple[int, int]) -> Span:
    """Without what parts it from its neighbours."""
    start, end = at
    text = run.text[start:end]
    if lead := re.match(r"(?:[\s:,]|[-\u2013\u2014/] )+", text):
        start += lead.end()
    return Span((Piece(run, start, max(start, end - len(text) + len(text.rstrip()))),))
