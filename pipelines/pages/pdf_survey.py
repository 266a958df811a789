"""What can be told of a PDF's page without drawing it. It leads a search, and proves nothing."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from .pdf_text import MOST_LETTERS

_FULL_PAGE = 1000  # letters. With fewer for the room that pictures take, those may be its text.
_OUTLINE = 12  # segments of a path; a rule, a frame or a background has fewer
_MOST_UNNAMED = 0.1  # of its characters
_UNNAMED = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_BREAK = re.compile("[\x02\ufffe\xad]")  # within a word
_TYPED_IN = {raw.FPDF_ANNOT_WIDGET: b"V", raw.FPDF_ANNOT_FREETEXT: b"Contents"}


class Survey(NamedTuple):
    text: str = ""  # in the file's order, with what a scanner's own OCR left there
    needs_ocr: bool = True
    label: str = ""  # what a viewer calls the page


def survey(sheet: pypdfium2.PdfPage, label: str) -> Survey:
    with closing(sheet.get_textpage()) as layer:
        count = layer.count_chars()
        text = _BREAK.sub("", layer.get_text_range(0, min(count, MOST_LETTERS))) if count else ""
    text, unnamed = _UNNAMED.subn(" ", "\n".join([text, *_typed_in(sheet)]))
    letters = len("".join(text.split()))
    is_garbled = unnamed > _MOST_UNNAMED * (letters + unnamed)
    is_picture = letters < _FULL_PAGE and _has_pictures(sheet, letters / _FULL_PAGE)
    return Survey(text, is_garbled or is_picture, label)


def _typed_in(sheet: pypdfium2.PdfPage) -> Iterator[str]:
    """A form's values are no part of the page's text."""
    for at in range(raw.FPDFPage_GetAnnotCount(sheet)):
        note = raw.FPDFPage_GetAnnot(sheet, at)
        if key := _TYPED_IN.get(raw.FPDFAnnot_GetSubtype(note)):
            size = raw.FPDFAnnot_GetStringValue(note, key, None, 0)
            value = (raw.FPDF_WCHAR * (size // ctypes.sizeof(raw.FPDF_WCHAR)))()
            raw.FPDFAnnot_GetStringValue(note, key, value, size)
            yield bytes(value)[:-2].decode("utf-16-le", "replace")
        raw.FPDFPage_CloseAnnot(note)


def _has_pictures(sheet: pypdfium2.PdfPage, share: float) -> bool:
    """Whether images and outlines, as of letters without a font, cover more of it than that."""
    room = share * math.prod(sheet.get_size())
    for part in sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]):
        if isinstance(part, pypdfium2.PdfImage) or raw.FPDFPath_CountSegments(part) > _OUTLINE:
            left, bottom, right, top = part.get_bounds()
            area = (right - left) * (top - bottom)
            while part := part.container:
                scale = part.get_matrix()
                area *= abs(scale.a * scale.d - scale.b * scale.c)
            if (room := room - area) < 0:
                return True
    return False
