"""A form's tick boxes, which OCR drops and a PDF may only draw. They join their words as marks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL.Image import Image

from ...models.ocr import Line, Word
from .turns import Turn
from .words import EMPTY, MARKS, TICKED

_LEAST_HEIGHT = 11  # pixels of a word, towards which a page is shrunk
_SIDES = 0.5, 2  # of a box, in heights of a word
_SQUARE, _DRAWN = 0.75, 0.85  # its shorter side against its longer, and the inked share of each
_BORDER, _MARKED = 0.28, 0.1  # its middle's margin, in sides, and the share of ink in that middle
_REACH = 2.5  # from a box to its word, in heights
_MOST = 2000  # squares. A page with more is a grid or a pattern.
_MISREAD = frozenset("xXvV√✓✔✗✘×口区")  # what OCR makes of a box, or of the tick in it


def with_ticks(image: Image, turn: Turn, lines: Sequence[Line]) -> Sequence[Line]:
    """Of the turned page. A lone square may be anything, and filled ones alone are bullets."""
    words = [(at, w) for at, line in enumerate(lines) for w in line.words if w.text not in _MISREAD]
    if not words:
        return lines
    printed = np.array([word.edges for _, word in words])
    height = float(np.median(printed[:, 3] - printed[:, 1]))
    if not 0 < len(squares := list(_squares(image, turn, height))) <= _MOST:
        return lines
    every = np.array([each.edges for each in squares])
    marks = [each for each in squares if _is_clear(each, printed) and _is_apart(each, every)]
    pairs = [pair for row in _rows(marks) for pair in _beside(row, printed, _REACH * height)]
    signs = [mark.text for mark, _ in pairs]
    signs += [sign for line in lines for sign in line.text if sign in MARKS]
    if not pairs or len(signs) < 2 or all(MARKS[each] for each in signs):
        return lines
    taken = np.array([mark.edges for mark, _ in pairs])
    marked = [_without(line, taken) for line in lines]
    for mark, word in pairs:
        marked[words[word][0]] = _with(marked[words[word][0]], mark)
    return [line for line in marked if line.words]


def _squares(image: Image, turn: Turn, height: float) -> Iterator[Word]:
    """Only level and upright strokes are kept, so a tick may overshoot its box."""
    import cv2

    factor = max(int(height / _LEAST_HEIGHT), 1)
    grey = np.asarray(turn.image(image.reduce(factor).convert("L")))
    least, most = (side * height / factor for side in _SIDES)
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 25)
    bold = cv2.dilate(ink, np.ones((2, 2), np.uint8))
    stroke = np.ones((1, int(least + 1) | 1), np.uint8)
    strokes = np.maximum(*(cv2.morphologyEx(bold, cv2.MORPH_OPEN, k) for k in (stroke, stroke.T)))
    for outline in cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, tall = cv2.boundingRect(outline)
        is_square = min(width, tall) >= max(least, _SQUARE * max(width, tall), 5)
        if not is_square or max(width, tall) > most or cv2.contourArea(outline, True) > 0:
            continue  # the last is a hole, such as a table's cell
        own, rim = strokes[y : y + tall, x : x + width], max(min(width, tall) // 4, 2)
        sides = own[:rim].any(0), own[-rim:].any(0), own[:, :rim].any(1), own[:, -rim:].any(1)
        if min(side.mean() for side in sides) >= _DRAWN:
            across, down = (round(_BORDER * (side - 1)) for side in (width, tall))  # before `bold`
            middle = ink[y + down : y + tall - 1 - down, x + across : x + width - 1 - across]
            edges = x * factor, y * factor, (x + width) * factor, (y + tall) * factor
            yield Word(TICKED if middle.mean() > _MARKED else EMPTY, edges)


def _shared(word: Word, boxes: np.ndarray) -> np.ndarray:
    """[2, boxes]: the width and the height that it shares with each. A gap is negative."""
    return (np.minimum(boxes[:, 2:], word.edges[2:]) - np.maximum(boxes[:, :2], word.edges[:2])).T


def _is_clear(square: Word, printed: np.ndarray) -> bool:
    """It is neither a letter, nor a cell with one in it."""
    areas, (x0, y0, x1, y1) = _shared(square, printed).clip(0).prod(0), square.edges
    is_within = 2 * areas > (printed[:, 2:] - printed[:, :2]).prod(1)
    return 2 * areas.sum() < (x1 - x0) * (y1 - y0) and not is_within.any()


def _is_apart(square: Word, squares: np.ndarray) -> bool:
    """Squares in a tight row are for one character each."""
    (width, height), side = _shared(square, squares), square.edges[2] - square.edges[0]
    return np.count_nonzero((2 * width > -side) & (2 * height > side)) == 1


def _rows(marks: Sequence[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    for mark in sorted(marks, key=lambda each: each.edges[1]):
        if not rows or 2 * mark.edges[1] > sum(rows[-1][0].edges[1::2]):
            rows.append([])
        rows[-1].append(mark)
    return rows


def _beside(row: Sequence[Word], printed: np.ndarray, reach: float) -> list[tuple[Word, int]]:
    """Each with its word. A row's words all stand on one side: that on which they are nearer."""
    sides: list[list[tuple[float, Word, int]]] = [[], []]
    for mark in row:
        (width, height), (x0, y0, _, y1) = _shared(mark, printed), mark.edges
        is_level = 2 * height > np.minimum(printed[:, 3] - printed[:, 1], y1 - y0)
        for side, is_there in zip(sides, (printed[:, 0] >= x0, printed[:, 0] < x0), strict=True):
            gaps = np.where(is_level & is_there, -width, np.inf)
            side.append((min(gaps.min(), 2 * reach), mark, int(gaps.argmin())))
    nearer = min(sides, key=lambda side: sum(gap for gap, _, _ in side))
    return [(mark, word) for gap, mark, word in nearer if gap < reach]


def _without(line: Line, marks: np.ndarray) -> Line:
    """The letters that OCR made of these."""
    kept = [
        w for w in line.words if not (w.text in _MISREAD and _shared(w, marks).min(0).max() > 0)
    ]
    if len(kept) == len(line.words):
        return line
    return replace(line, text=" ".join(word.text for word in kept), words=tuple(kept))


def _with(line: Line, mark: Word) -> Line:
    before, at = [word for word in line.words if word.edges[0] < mark.edges[0]], 0
    for word in before:
        at = line.text.find(word.text, at) + len(word.text)
    text = f"{line.text[:at]} {mark.text} {line.text[at:].lstrip()}".strip()
    return replace(line, text=text, words=(*before, mark, *line.words[len(before) :]))
