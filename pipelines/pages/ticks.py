"""A form's tick boxes, which OCR drops and a PDF may only draw. They join their words as marks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import cv2
import numpy as np
from PIL.Image import Image

from ...models.ocr import WORD, Line, Word
from ..boxes import Box
from .turns import Turn, box_of
from .words import EMPTY, MARKS, TICKED

_HEIGHT = 20  # pixels of a word, to which a larger page is shrunk
_SIDES = 0.5, 2  # of a box, in heights of a word
_SQUARE, _DRAWN = 0.75, 0.85  # its shorter side against its longer, and the inked share of each
_MARKED = 0.1  # the share of ink in its middle
_REACH = 2.5  # from a box to its word, in heights
_MISREAD = frozenset("xXvV√✓✔✗✘×口区")  # what OCR makes of a box, or of the tick in it


def with_ticks(image: Image, turn: Turn, lines: Sequence[Line]) -> Sequence[Line]:
    """Of the turned page. A lone square may be anything, and filled ones alone are bullets."""
    words = [word for line in lines for word in line.words]
    if len(words) < 2:
        return lines
    height = median(Box(*word.edges).height for word in words)
    printed = [Box(*word.edges) for word in words if word.text not in _MISREAD]
    marks = [mark for mark in _squares(image, turn, height) if _is_clear(mark, printed)]
    if not marks:
        return lines
    own = [_without(line, marks) for line in lines]
    marked, beside = [line for line in own if line], []
    for mark in marks:
        box = Box(*mark.edges)
        gaps = {at: _gap(box, box_of(line)) for at, line in enumerate(marked)}
        if gaps and gaps[at := min(gaps, key=gaps.__getitem__)] < _REACH * height:
            marked[at] = _with(marked[at], mark)
            beside.append(mark.text)
    beside += [sign for word in words for sign in word.text if sign in MARKS]
    return marked if len(beside) > 1 and not all(MARKS[each] for each in beside) else lines


def _squares(image: Image, turn: Turn, height: float) -> Iterator[Word]:
    """Only level and upright strokes are kept, so a tick may overshoot its box."""
    factor = max(round(height / _HEIGHT), 1)
    grey = np.asarray(turn.image(image.reduce(factor).convert("L")))
    least, most = (side * height / factor for side in _SIDES)
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 25)
    bold, stroke = (
        cv2.dilate(ink, np.ones((2, 2), np.uint8)),
        np.ones((1, int(least) | 1), np.uint8),
    )
    strokes = np.maximum(*(cv2.morphologyEx(bold, cv2.MORPH_OPEN, k) for k in (stroke, stroke.T)))
    outlines, _ = cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        x, y, width, tall = cv2.boundingRect(outline)
        short, long = sorted((width, tall))
        is_outer = cv2.contourArea(outline, oriented=True) < 0
        if not (is_outer and least <= short and long <= most and short >= _SQUARE * long):
            continue
        own, rim = strokes[y : y + tall, x : x + width], max(short // 4, 2)
        sides = own[:rim].any(0), own[-rim:].any(0), own[:, :rim].any(1), own[:, -rim:].any(1)
        if min(side.mean() for side in sides) >= _DRAWN:
            middle = ink[y + rim : y + tall - rim, x + rim : x + width - rim]
            edges = x * factor, y * factor, (x + width) * factor, (y + tall) * factor
            yield Word(TICKED if middle.mean() > _MARKED else EMPTY, edges)


def _is_clear(mark: Word, printed: Sequence[Box]) -> bool:
    """Of the words, whose letters may be square too."""
    box = Box(*mark.edges)
    return 2 * sum(each.intersection(box).area for each in printed) < box.area


def _gap(box: Box, line: Box) -> float:
    shared = box.intersection(line)
    return -shared.width if 2 * shared.height > min(box.height, line.height) else np.inf


def _without(line: Line, marks: Sequence[Word]) -> Line | None:
    """The letters that OCR made of these."""
    kept = [
        word
        for word in line.words
        if word.text not in _MISREAD
        or not any(Box(*word.edges).intersection(Box(*mark.edges)).area for mark in marks)
    ]
    if len(kept) == len(line.words):
        return line
    text = " ".join(word.text for word in kept)
    return replace(line, text=text, words=tuple(kept)) if kept else None


def _with(line: Line, mark: Word) -> Line:
    count = sum(Box(*word.edges).center[0] < mark.edges[0] for word in line.words)
    at = [*(word.start() for word in WORD.finditer(line.text)), len(line.text)][count]
    text = f"{line.text[:at].rstrip()} {mark.text} {line.text[at:]}".strip()
    return replace(line, text=text, words=(*line.words[:count], mark, *line.words[count:]))
