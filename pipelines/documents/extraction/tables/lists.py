"""An array of plain values that is no table's column: a list after a label, or all of a format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ....pages.spans import Piece, Span
from ..dossier import Dossier
from ..folios import Folio
from ..nodes import Leaf
from ..results import Field
from ..values import convert, places
from .grids import runs_on
from .lines import Cell, Line, overlap
from .matching import PLAIN, label_of, likeness

_LABEL = re.compile(r"([^\d:\uff1a]{2,50}?) ?(?:[:\uff1a]\s*|$)")
_MARK = re.compile(r"(?:[^\w\s(\"'$¢-¥\u20a0-\u20c0+-]\s*|-\s+|\(?(?:\d{1,2}|[a-z])[.)]\s+)")
_COMMA = re.compile(r"(?:,(?!\d)|(?<!\d),|[;•·|\u3001\uff0c])(?![^(]*\))")
_SAME = 0.8  # the cosine from which a name says no more than its format does
_APART = 2.6  # heights of the print, from a list's label or line to the next
_LONGEST = 5  # words of a label


@dataclass(frozen=True)
class Listed:
    fields: list[Field]
    cosine: float  # of its label with the array's name


async def listed(
    leaf: Leaf, wordings: Sequence[str], pages: dict[Folio, list[Line]], dossier: Dossier
) -> Listed | None:
    def fields(spans: Sequence[tuple[Folio, Span]], confidence: float) -> list[Field]:
        values = ((convert(span.text, leaf, dossier.conventions), f, span) for f, span in spans)
        return [Field(v.value, "unverified", confidence, f.evidence(s)) for v, f, s in values if v]

    runs = ((folio, run) for folio in pages for run in folio.layout.runs if leaf.format)
    every = [(f, Span((Piece(run, *at),))) for f, run in runs for at in places(run.text, leaf)]
    once = list({field.value: field for field in reversed(fields(every, 0.5))}.values())[::-1]
    formats = [[label_of(f"{leaf.format}{plural}") for plural in ("", "s", " addresses")]]
    if once and (await likeness(dossier.meanings, [wordings], formats)).item() >= _SAME:
        return Listed(once, 1)

    lists = [(folio, *each) for folio, lines in pages.items() for each in _lists(lines)]
    labels = [[label_of(label)] for _, label, _ in lists]
    cosines = (await likeness(dossier.meanings, [wordings], labels))[0]
    for at in (-cosines).argsort(kind="stable"):
        folio, _, spans = lists[at]
        if cosines[at] >= PLAIN and (found := fields([(folio, span) for span in spans], 0.7)):
            return Listed(found, float(cosines[at]))
    return Listed(once, 0) if once else None


def _lists(lines: Sequence[Line]) -> Iterator[tuple[str, list[Span]]]:
    """Whatever may be a label, with what follows it."""
    edge = max((line.cells[-1].box.x1 for line in lines), default=0)
    for at, line in enumerate(lines):
        for cell, beside in pairwise([*line.cells, None]):
            label = _LABEL.match(cell.text)
            if not label or len(label[1].split()) > _LONGEST:
                continue
            skipped, cells = label.end(), [cell]
            if skipped == len(cell.text):
                is_beside = beside and not beside.text.endswith(":")
                is_beside = is_beside and (label[0] != label[1] or len(line.cells) == 2)
                skipped, cells = 0, [beside] if beside and is_beside else []
            cells += _under(cells[0] if cells else cell, bool(cells), lines[at:])
            if spans := _entries(cells, skipped, edge):
                yield label[1], spans


def _under(top: Cell, is_entry: bool, lines: Sequence[Line]) -> Iterator[Cell]:
    """Down to a wider gap, a line that stands further out, or another label."""
    first, widest = top if is_entry else None, _APART
    for upper, line in pairwise(lines):
        reach = top.box._replace(x1=max(top.box.x1, top.box.x0 + 5 * line.height))
        own = [cell for cell in line.cells if overlap(cell.box, reach) > 0]
        if upper.pitch_to(line) > widest or not own or own[0].text.endswith(":"):
            return
        cell, pitch = own[0], upper.pitch_to(line)
        is_labelled = cell is not line.cells[0] and is_entry
        if is_labelled or (first and cell.box.x0 < first.box.x0 - line.height / 2):
            return
        if len(own) > 1 and _MARK.fullmatch(f"{cell.text} "):
            cell = own[1]
        is_marked = bool(_MARK.match(cell.text))
        if first and not is_marked and _MARK.match(first.text):
            if cell.box.x0 < first.box.x0 + line.height / 3 and not cell.text[0].islower():
                return
        elif first:
            widest = min(widest, pitch + 0.8)
        first = first or cell
        yield cell


def _entries(cells: Sequence[Cell], skipped: int, edge: float) -> list[Span]:
    """One for each mark or line. A lone one is parted at its commas."""
    is_marked = bool(cells) and not skipped and bool(_MARK.match(cells[0].text))
    entries: list[list[Piece]] = []
    for upper, cell in pairwise([None, *cells]):
        assert cell
        mark = _MARK.match(cell.text)
        start = mark.end() if mark and is_marked else 0 if upper else skipped
        piece = cell.piece._replace(start=cell.piece.start + start)
        if upper and (not mark if is_marked else runs_on([upper], [cell], edge)):
            entries[-1].append(piece)
        elif upper and (skipped or (len(entries) == 1 and len(_parted(entries[0])) > 2)):
            break
        else:
            entries.append([piece])
    if len(entries) == 1 and not is_marked:
        entries = _parted(entries[0])
    return [Span(tuple(pieces)) for pieces in entries]


def _parted(pieces: Sequence[Piece]) -> list[list[Piece]]:
    entries: list[list[Piece]] = [[]]
    for piece in pieces:
        commas = [comma.start() for comma in _COMMA.finditer(piece.text)]
        for start, end in pairwise([-1, *commas, len(piece.text)]):
            if start >= 0:
                entries.append([])
            text = piece.text[start + 1 : end]
            begin = piece.start + start + 1 + len(text) - len(text.lstrip())
            if kept := text.strip().removesuffix(
                "." * (piece is pieces[-1] and end == len(piece.text))
            ):
                entries[-1].append(Piece(piece.run, begin, begin + len(kept)))
    return [entry for entry in entries if entry]
