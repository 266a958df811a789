"""From a request's image string to pixels."""

import asyncio
import time
import weakref
from functools import partial

import pybase64

from ...models.errors import InputError, TooLarge
from ...pipelines.pages.decoder import Page, read_page
from ..monitoring.visits import current_visit
from ..schemas.common import Attached
from ..settings import MB, Settings
from ..storage.files import Files
from .byte_budget import ByteBudget, Hold
from .downloads import download
from .pixel_budget import PixelBudget


class ImageSources:
    def __init__(self, settings: Settings, files: Files) -> None:
        self._settings, self._files = settings, files
        self.budget = PixelBudget(settings.max_held_pixels)
        self.bytes = ByteBudget(max(settings.max_held_mb, settings.max_body_mb))

    async def read(self, source: str, page: int | None = None, *, param: str = "image") -> Page:
        """`param` is where the string stood in the request, for errors to name."""
        started = time.perf_counter()
        try:
            with self.bytes.holding() as hold:
                data = await self._bytes(source, hold)
                page_read = await asyncio.to_thread(self._decode, data, page)
        except InputError as error:
            error.param = "page" if error.param == "page" else param
            raise
        current_visit().stages["read"] += time.perf_counter() - started
        return page_read

    def _decode(self, data: bytes, number: int | None) -> Page:
        with self.budget.decoding() as claim:
            admit = partial(self.budget.take, claim)
            page = read_page(data, number, self._settings.max_pixels, admit)
        weakref.finalize(page.image, claim.release)  # infilling lets each go before it reads on
        return page

    async def _bytes(self, source: str, hold: Hold) -> bytes:
        """What came in the request's body is held already."""
        if isinstance(source, Attached):
            return source.content
        source, limit = source.strip(), self._settings.max_body_mb * MB
        scheme = source[:8].lower()
        if scheme.startswith("data:"):
            return await self.bytes.converted(len(source), partial(_decode_data_url, source))
        if scheme.startswith(("http://", "https://")):
            return await download(source, limit, self._settings.allow_private_urls, hold)
        if source.startswith("file-"):
            file = await asyncio.to_thread(self._files.named, source, "image")
            if file.about.bytes > limit:
                raise TooLarge(f"The image is larger than the limit of {limit // MB} MB.")
            hold(file.about.bytes)
            return await asyncio.to_thread(file.path.read_bytes)
        raise InputError(
            "An image is a data URL (data:image/jpeg;base64,…), an http(s) URL or the id of an "
            "uploaded file, never a path."
        )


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
