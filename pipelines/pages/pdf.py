"""Drawing a PDF's pages, with the latest files kept parsed between their pages."""

import atexit
import io
import math
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import pypdfium2
from PIL import Image

from ..events import Notice
from .pdf_fonts import missing_fonts
from .pdf_forms import Forms
from .pdf_survey import Survey, survey
from .pdf_text import LayerWord, address, layer_words

DPI = 200
MOST_PIXELS = 36_000_000
KEPT_FILES = 4
KEPT_BYTES = 32 << 20  # for each: PDFium holds whatever it has read until the file is closed

_ARCHIVES = (b"PK\3\4", b"Rar!", b"7z\xbc\xaf", b"\xd0\xcf\x11\xe0")  # the last is Office's
_PDFIUM = threading.Lock()  # PDFium must not be entered by two threads
_kept: dict[Hashable, "Pdf"] = {}  # the oldest first


def start_of(file: BinaryIO) -> int | None:
    """Where the PDF begins, if the file is one. Mail and web servers leave bytes before it."""
    file.seek(0)
    head = file.read(64 << 10)
    is_archive = head.startswith(_ARCHIVES) or head[257:262] == b"ustar"  # that holds a PDF
    return None if is_archive or (start := head.find(b"%PDF-")) < 0 else start


class _Window(io.RawIOBase):
    """The PDF within whichever handle is lent, so that a kept file holds none open."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self.file, self._start = file, start
        self.bytes_read, self.has_failed = 0, False

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        origin = self._start if whence == io.SEEK_SET else 0
        return self.file.seek(origin + offset, whence) - self._start

    def readinto(self, buffer: Any, /) -> int:
        try:
            count = self.file.readinto(buffer)  # pyright: ignore[reportAttributeAccessIssue]
        except OSError:  # it can't be raised through PDFium
            count = 0
        self.bytes_read += count
        self.has_failed |= count < len(buffer)
        return count


class Pdf:
    def __init__(self, file: BinaryIO, start: int) -> None:
        self.window = _Window(file, start)
        source = file.getvalue()[start:] if isinstance(file, io.BytesIO) else self.window
        self._document = pypdfium2.PdfDocument(source)
        self._forms = Forms(self._document)
        self.count = len(self._document)
        self.window.bytes_read = 0  # a file with a broken index has been scanned whole

    @property
    def is_worth_keeping(self) -> bool:
        page_tree = 4096 * self.count  # finding a page may read a block for each before it
        return self.count > 1 and self.window.bytes_read <= KEPT_BYTES + page_tree

    def draw(
        self, page: int | None, max_pixels: int, admit: Callable[[int], None]
    ) -> tuple[Image.Image, tuple[Notice, ...], tuple[LayerWord, ...]]:
        index = (page or 1) - 1
        with closing(self._document[index]) as sheet, self._forms.on(sheet) as draw_fields:
            width, height = sheet.get_size()  # in points, 72 an inch
            # A photo saved as a PDF often has a point for each pixel; 200 dpi would blow it up.
            largest = 0.99 * math.sqrt(min(max_pixels, MOST_PIXELS) / (width * height))
            scans = dict(_scan_scales(sheet))
            scale = min(max([DPI / 72, *scans.values()]), largest)
            admit(math.ceil(width * scale) * math.ceil(height * scale))
            with closing(sheet.render(scale=scale)) as bitmap:  # pyright: ignore[reportArgumentType]
                draw_fields(bitmap)
                image = bitmap.to_pil().convert("RGB")
            if self.window.has_failed:  # PDFium draws a page without what it could not read
                raise OSError("a part of it could not be read")
            words = layer_words(sheet, image.size, scans)
            return image, missing_fonts(sheet), words

    def survey(self, page: int) -> Survey:
        try:
            with closing(self._document[page - 1]) as sheet:
                found = survey(sheet, self._document.get_page_label(page - 1))
        except (pypdfium2.PdfiumError, UnicodeError):  # drawing it will tell what is wrong
            return Survey()
        return Survey() if self.window.has_failed else found

    def close(self) -> None:
        self._forms.close()
        self._document.close()


@contextmanager
def opened(file: BinaryIO, start: int, version: Hashable | None) -> Iterator[Pdf]:
    """Files of one `version` have the same bytes, and are parsed once."""
    with _PDFIUM:
        pdf = _kept.pop(version, None) or Pdf(file, start)
        pdf.window.file = file
        try:
            yield pdf
        finally:
            if version is None or pdf.window.has_failed or not pdf.is_worth_keeping:
                pdf.close()
            else:
                _kept[version] = pdf
                _keep_only(KEPT_FILES)


def surveys(file: BinaryIO, start: int, pages: Iterable[int]) -> Iterator[Survey]:
    """Others get at PDFium between two pages, and what it has read is freed at the end."""
    with _PDFIUM:
        pdf = Pdf(file, start)
    try:
        for page in pages:
            with _PDFIUM:
                found = pdf.survey(page)
            yield found
    finally:
        with _PDFIUM:
            pdf.close()


def _keep_only(count: int) -> None:
    while len(_kept) > count:
        _kept.pop(next(iter(_kept))).close()


@atexit.register  # runs before PDFium is unloaded, which complains of open files
def _close_kept() -> None:
    with _PDFIUM:
        _keep_only(0)


def _scan_scales(sheet: pypdfium2.PdfPage) -> Iterator[tuple[int, float]]:
    """Pixels a point of each image that fills half the page. The zoom needs all that they hold."""
    for part in sheet.get_objects(max_depth=1):
        if isinstance(part, pypdfium2.PdfImage):
            left, bottom, right, top = part.get_bounds()
            if (area := (right - left) * (top - bottom)) >= math.prod(sheet.get_size()) / 2:
                yield address(part.raw), math.sqrt(math.prod(part.get_px_size()) / area)
