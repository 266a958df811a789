"""Finding the text that PDFium leaves out, in silence, when no font has its letters."""

from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from ..events import Notice

_MOST_NAMES = 5


def missing_fonts(sheet: pypdfium2.PdfPage) -> tuple[Notice, ...]:
    """For a page that has been drawn. It must be loaded anew to be drawn again."""
    if not (names := _lacking(sheet)):
        return ()
    listed = ", ".join(name[:64] for name in names[:_MOST_NAMES])
    message = (
        "Text is missing from the page. The PDF does not embed these fonts, and none on the "
        f"server has their letters: {listed}. Install one and restart the server; for Chinese, "
        "Japanese and Korean, Debian and Ubuntu have fonts-noto-cjk."
    )
    return (Notice("missing_font", message),)


def _lacking(sheet: pypdfium2.PdfPage) -> list[str]:
    parts = [part for part in sheet.get_objects() if isinstance(part, pypdfium2.PdfTextObj)]
    if not (parts := list(filter(_uses_a_stand_in, parts))):
        return []
    for part in parts:
        left, _, right, _ = part.get_bounds()
        if right - left < 0.1:
            _outline(part)
    names: dict[str, None] = {}
    with closing(sheet.get_textpage()) as text:
        for part in parts if _rare(text.get_text_range()) else ():
            font, part.textpage = part.get_font(), text
            letters = map(ord, _rare(part.extract()))
            if not all(raw.FPDFFont_GetGlyphPath(font, letter, 1) for letter in letters):
                names[font.get_base_name()] = None
    return list(names)


def _uses_a_stand_in(part: pypdfium2.PdfTextObj) -> bool:
    """Not so a Type 3 font, which has no family and draws itself, nor a scan's hidden OCR."""
    font = part.get_font()
    return (
        not font.is_embedded
        and bool(font.get_family_name())
        and raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )


def _outline(part: pypdfium2.PdfTextObj) -> None:
    """A lone letter with no glyph has no width, and so is not in the page's text. A stroke has."""
    raw.FPDFTextObj_SetTextRenderMode(part, raw.FPDF_TEXTRENDERMODE_STROKE)
    raw.FPDFPageObj_SetStrokeWidth(part, 1)
    part.transform(pypdfium2.PdfMatrix())  # measures it again


def _rare(text: str) -> set[str]:
    """The letters that PDFium's own fonts may lack."""
    return {letter for letter in set(text) if letter.isalpha() and not letter.isascii()}
