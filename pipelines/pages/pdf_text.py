"""The words that a PDF says are on a page. Whether they are is for `text_layer` to find."""

import ctypes
import math
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw

from ...models.ocr import UNSPACED
from ...models.types import Size
from ..boxes import Box

MOST_LETTERS = 100_000  # of a page; beyond them it is left to OCR

_BREAK = "\x02\ufffe"  # PDFium's hyphen at the end of a line, which no line break follows
# A run of underscores or dots is a word of its own, as a form's values are written over it.
_WORD = re.compile(
    rf"[{UNSPACED}{_BREAK}]|_{{2,}}|\.{{4,}}|(?:(?!__|\.{{4}})[^\s{UNSPACED}{_BREAK}])+[{_BREAK}]?"
)
_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True))
_PLAIN = str.maketrans(_LIGATURES | dict.fromkeys(f"{_BREAK}\xad\u2010\u2011", "-"))
_FINE = 1 << 20  # PDFium maps points to whole pixels only


class LayerWord(NamedTuple):
    text: str
    box: Box  # of its ink, in the drawn page's pixels
    quarters: int  # as a `Line`'s
    font: int  # counted within the page
    is_joined: bool  # to the word before it, with no space


def layer_words(
    sheet: pypdfium2.PdfPage, size: Size, scans: Collection[int]
) -> tuple[LayerWord, ...]:
    """In the file's order. `scans` has the addresses of the pictures that fill the page."""
    with closing(sheet.get_textpage()) as layer:
        if not 0 < (count := layer.count_chars()) <= MOST_LETTERS:
            return ()
        if len(text := layer.get_text_range()) != count:  # it leaves some out, and joins pairs
            codes = (raw.FPDFText_GetUnicode(layer, at) for at in range(count))
            text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        unseen = _under(scans, sheet) if scans else set()
        return tuple(_words(layer.raw, text, _to_pixels(sheet, size), unseen))


def address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _words(layer: Any, text: str, matrix: list[float], unseen: set[int]) -> Iterator[LayerWord]:
    a, b, c, d, e, f = matrix
    left, top, right, bottom = sides = [ctypes.c_double() for _ in range(4)]
    styles: dict[int, tuple[int, int] | None] = dict.fromkeys({0, *unseen})
    fonts: dict[int, int] = {}
    end = -1
    for word in _WORD.finditer(text):
        part = raw.FPDFText_GetTextObject(layer, word.start())
        if (key := address(part)) not in styles:
            font = fonts.setdefault(address(raw.FPDFTextObj_GetFont(part)), len(fonts))
            quarters = _quarters(layer, word.start(), matrix)
            # Invisible text is another OCR's guess at a scan, and no sample would find its slips.
            is_hidden = raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
            styles[key] = None if is_hidden or quarters is None else (quarters, font)
        if not (style := styles[key]):
            continue
        xs, ys = [], []
        for at in range(raw.FPDFText_CountRects(layer, word.start(), len(word[0]))):
            raw.FPDFText_GetRect(layer, at, *sides)
            for x, y in ((left.value, top.value), (right.value, bottom.value)):
                xs.append(a * x + c * y + e)
                ys.append(b * x + d * y + f)
        if xs and math.isfinite(sum(xs) + sum(ys)):
            box = Box(min(xs), min(ys), max(xs), max(ys))
            yield LayerWord(_plain(word[0]), box, *style, word.start() == end)
            end = word.end()


def _plain(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    return word.translate(_PLAIN).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _quarters(layer: Any, at: int, matrix: list[float]) -> int | None:
    """None for slanting text, such as a watermark, whose box would cover other words."""
    own, (a, b, c, d, *_) = raw.FS_MATRIX(), matrix
    raw.FPDFText_GetMatrix(layer, at, own)
    turns = math.atan2(b * own.a + d * own.b, a * own.a + c * own.b) / (math.pi / 2)
    return round(turns) % 4 if math.isfinite(turns) and abs(turns - round(turns)) < 0.05 else None


def _to_pixels(sheet: pypdfium2.PdfPage, size: Size) -> list[float]:
    """As PDFium draws it, whatever its crop box and rotation."""
    x, y = ctypes.c_int(), ctypes.c_int()
    places = []
    for point in ((0, 0), (1000, 0), (0, 1000)):
        raw.FPDF_PageToDevice(sheet, 0, 0, _FINE, _FINE, 0, *point, x, y)
        places.append(np.array([x.value, y.value]) * size / _FINE)
    origin, across, up = places
    return np.concatenate([(across - origin) / 1000, (up - origin) / 1000, origin]).tolist()


def _under(scans: Collection[int], sheet: pypdfium2.PdfPage) -> set[int]:
    """What is painted before the last scan. Some scanners hide their OCR there."""
    parts = [address(part.raw) for part in sheet.get_objects()]
    return set(parts[: max(map(parts.index, scans))])
