"""Drawing what people typed into a PDF's form, even if splitting or merging has broken the form.

Flattening would draw such fields too, but it drops the size and resources that a page inherits.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pypdfium2
from pypdfium2 import raw

_STAMP = (raw.FPDF_WCHAR * 6)(*b"Stamp\0")


class Forms:
    """PDFium's form environment, which pypdfium2 starts only where the form is whole."""

    def __init__(self, document: pypdfium2.PdfDocument) -> None:
        self._document, self._config = document, raw.FPDF_FORMFILLINFO(version=2)
        self._handle: Any = None

    @contextmanager
    def on(self, sheet: pypdfium2.PdfPage) -> Iterator[Callable[[pypdfium2.PdfBitmap], None]]:
        """Gives what draws the fields over the page, which is to be rendered inside the block."""
        with ExitStack() as stack:
            if not (widgets := _widgets(sheet, stack)):
                yield lambda bitmap: None
                return
            if not self._handle:
                self._handle = raw.FPDFDOC_InitFormFillEnvironment(self._document, self._config)
            if any(map(self._is_stray, widgets)):
                # Strays are adopted by name, and the next page's namesakes would show their values.
                stack.callback(self.close)
            raw.FORM_OnAfterLoadPage(sheet, self._handle)
            stack.callback(raw.FORM_OnBeforeClosePage, sheet, self._handle)
            for nameless in filter(self._is_stray, widgets):  # its name went with its parent
                raw.FPDFAnnot_SetStringValue(nameless, b"Subtype", _STAMP)  # drawn as it was saved
            yield lambda bitmap: raw.FPDF_FFLDraw(
                self._handle, bitmap, sheet, 0, 0, bitmap.width, bitmap.height, 0, raw.FPDF_ANNOT
            )

    def close(self) -> None:
        if self._handle:
            raw.FPDFDOC_ExitFormFillEnvironment(self._handle)
            self._handle = None

    def _is_stray(self, widget: Any) -> bool:
        return raw.FPDFAnnot_GetFormFieldType(self._handle, widget) < 0


def _widgets(sheet: pypdfium2.PdfPage, stack: ExitStack) -> list[Any]:
    notes = [raw.FPDFPage_GetAnnot(sheet, at) for at in range(raw.FPDFPage_GetAnnotCount(sheet))]
    for note in notes:
        stack.callback(raw.FPDFPage_CloseAnnot, note)
    return [note for note in notes if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_WIDGET]
