"""From a request's image string to pixels."""

import asyncio
import re
import time
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

import pybase64

from ...models.errors import InputError, TooLarge
from ...pipelines.pages.decoder import Page, read_page
from ...pipelines.pages.documents import Document
from ..monitoring.visits import current_visit
from ..schemas.common import Attached
from ..settings import MB, Settings
from ..storage.files import Files
from .byte_budget import ByteBudget, Hold
from .downloads import download
from .pixel_budget import PixelBudget

_DATA_URL = re.compile(r"\s*data:", re.IGNORECASE)


class ImageSources:
    """`param` is where the string stood in the request, for errors to name."""

    def __init__(self, settings: Settings, files: Files) -> None:
        self._settings, self._files = settings, files
        self.budget = PixelBudget(settings.max_held_pixels)
        self.bytes = ByteBudget(max(settings.max_held_mb, settings.max_body_mb))

    async def read(self, source: str, page: int | None = None, *, param: str = "image") -> Page:
        with self.bytes.holding() as hold:
            content = await self._content(source, hold, param)
            return await asyncio.to_thread(self._draw, content, param, page)

    @asynccontextmanager
    async def open(
        self, source: str, page: int | None = None, *, param: str = "image"
    ) -> AsyncIterator[Document]:
        """The whole file, or one `page` of it. A lone page is drawn now, and its file let go."""
        with self.bytes.holding() as hold:
            content = await self._content(source, hold, param)
            document = await asyncio.to_thread(self._document, content, param, page)
            if len(document.numbers) > 1:
                # A data URL's text is held as the body, and its decoded copy now stays beside it.
                is_copy = _DATA_URL.match(source)
                with self.bytes.counting(len(source) * 3 // 4 if is_copy else 0):
                    yield document
                return
        del content
        yield document

    def _document(self, content: Path | bytes, param: str, page: int | None) -> Document:
        with _naming(param):
            return Document.opened(content, page, partial(self._draw, content, param))

    def _draw(self, content: Path | bytes, param: str, number: int | None) -> Page:
        with _timed(), _naming(param), self.budget.decoding() as claim:
            admit = partial(self.budget.take, claim)
            page = read_page(content, number, self._settings.max_pixels, admit)
        weakref.finalize(page.image, claim.release)  # a request may draw hundreds in turn
        return page

    async def _content(self, source: str, hold: Hold, param: str) -> Path | bytes:
        """What came in the request's body is held already."""
        if isinstance(source, Attached):
            return source.content
        source, limit = source.strip(), self._settings.max_body_mb * MB
        with _timed(), _naming(param):
            if _DATA_URL.match(source):
                return await self.bytes.converted(len(source), partial(_decode_data_url, source))
            if source[:8].lower().startswith(("http://", "https://")):
                return await download(source, limit, self._settings.allow_private_urls, hold)
            if source.startswith("file-"):
                file = await asyncio.to_thread(self._files.named, source, "image")
                if not await asyncio.to_thread(_is_pdf, file.path):  # which is read in parts
                    if file.about.bytes > limit:
                        raise TooLarge(f"The image is larger than the limit of {limit // MB} MB.")
                    hold(file.about.bytes)
                return file.path
            raise InputError(
                "An image is a data URL (data:image/jpeg;base64,…), an http(s) URL or the id of "
                "an uploaded file, never a path."
            )


@contextmanager
def _naming(param: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.param = "page" if error.param == "page" else param
        raise


@contextmanager
def _timed() -> Iterator[None]:
    started = time.perf_counter()
    yield
    current_visit().stages["read"] += time.perf_counter() - started


def _is_pdf(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:  # the decoder reports a file that has gone
        return file.read(5) == b"%PDF-"
    return False


def _decode_data_url(url: str) -> bytes:
    label, _, payload = url.partition(",")
    if not label.lower().endswith(";base64"):
        raise InputError("The data URL must be base64: data:image/jpeg;base64,…")
    try:  # line breaks, the URL-safe alphabet and missing padding all come from ordinary encoders
        for sign in "+/=\r\n " if "%" in payload else "":  # `unquote` takes 80 times its input
            payload = payload.replace(f"%{ord(sign):02X}", sign).replace(f"%{ord(sign):02x}", sign)
        if "%" in payload:
            raise ValueError("it has a % that stands for none of its signs")
        payload = payload.replace("-", "+").replace("_", "/") + "=="
        return pybase64.b64decode(payload)  # unlike the standard library's, it frees the GIL
    except ValueError as error:
        raise InputError(f"The data URL is not valid base64: {error}") from error
