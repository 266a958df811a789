"""An array of plain values that is no table's column: a list after a label, or all of a format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from ....pages.spans import Piece, Span
from ..dossier import Dossier
from ..folios import Folio
from ..nodes import Leaf, Scalar
from ..results import Field
from ..values import convert, places
from .grids import runs_on
from .lines import Cell, Line, overlap
from .wording import PLAIN, label_of, likeness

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
    firsts: dict[Scalar, Field] = {}
    for field in fields(every, 0.6):
        firsts.setdefault(field.value, field)
    once = [*firsts.values()]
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
    lines = [replace(line, cells=_mended(line.cells, line.height)) for line in lines]
    for at, line in enumerate(lines):
        for cell, beside in zip_longest(line.cells, line.cells[1:]):
            label = _LABEL.match(cell.text)
            if not label or len(label[1].split()) > _LONGEST:
                continue
            is_pair = label[0] != label[1] or len(line.cells) == 2
            if label.end() < len(cell.text):
                top, skipped = cell, label.end()
            else:
                top, skipped = beside if is_pair and beside and beside.text[-1] != ":" else None, 0
            cells = [*filter(None, [top]), *_under(top or cell, bool(top), lines[at:])]
            if cells:
                yield label[1], _entries(cells, skipped, edge)


def _mended(cells: Sequence[Cell], height: float) -> list[Cell]:
    """A table's cells part between figures, where a list's text goes on."""
    joined: list[Cell] = []
    for cell in cells:
        last = joined[-1] if joined else None
        if last and last.piece.run is cell.piece.run and overlap(last.box, cell.box) > -height:
            cell = Cell((*joined.pop().words, *cell.words))
        joined.append(cell)
    return joined


def _under(top: Cell, is_entry: bool, lines: Sequence[Line]) -> Iterator[Cell]:
    """Down to a wider gap, a line that stands further out, or another label."""
    first, widest = top if is_entry else None, _APART
    for upper, line in pairwise(lines):
        reach = top.box._replace(x1=max(top.box.x1, top.box.x0 + 5 * line.height))
        own = [cell for cell in line.cells if overlap(cell.box, reach) > 0]
        if upper.pitch_to(line) > widest or not own or (is_entry and own[0] is not line.cells[0]):
            return
        cell = own[bool(own[1:] and _MARK.fullmatch(f"{own[0].text} "))]
        has_marks, indent = first and _MARK.match(first.text), first and cell.box.x0 - first.box.x0
        is_label = (label := _LABEL.match(cell.text)) and label[0] != label[1]
        if (is_label and not has_marks) or (indent and indent < -line.height / 2):
            return
        if has_marks and not _MARK.match(cell.text):
            if (indent or 0) < line.height / 3 and not cell.text[0].islower():
                return
        elif first:
            widest = min(widest, upper.pitch_to(line) + 0.8)
        first = first or cell
        yield cell


def _entries(cells: Sequence[Cell], skipped: int, edge: float) -> list[Span]:
    """One for each mark or line. A lone one is parted at its commas."""
    first = None if skipped else _MARK.match(cells[0].text)
    entries = [[_after(cells[0], first.end() if first else skipped)]]
    for upper, cell in pairwise(cells):
        mark = first and _MARK.match(cell.text)
        if not mark if first else runs_on([upper], [cell], edge):
            entries[-1].append(cell.piece)
        elif not first and (skipped or (len(entries) == 1 and len(_parted(entries[0])) > 2)):
            break
        else:
            entries.append([_after(cell, mark.end() if mark else 0)])
    if len(entries) == 1 and not first:
        entries = _parted(entries[0])
    return [Span(tuple(pieces)) for pieces in entries]


def _after(cell: Cell, count: int) -> Piece:
    return cell.piece._replace(start=cell.piece.start + count)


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
