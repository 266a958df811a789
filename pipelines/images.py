"""Bytes in, an upright RGB image out: the one way that pictures enter the product."""

import io
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pillow_heif
import pypdfium2
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError

from ..models.errors import InputError, TooLarge, ViscotError
from .events import Notice

MAX_PIXELS = 210_000_000  # a 200-megapixel phone photo passes
MAX_FILE_BYTES = 2**30
PDF_DPI = 200

# Pillow's names; MPO opens as JPEG. Its other readers, some of which run programs, stay shut.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
_PDFIUM = threading.Lock()  # PDFium must not be entered by two threads
_SRGB = ImageCms.createProfile("sRGB")

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# glibc gives a freed block back to the system only past 32 MB, and keeps the others by thread.
Image.core.set_block_size(64 << 20)
PngImagePlugin.MAX_TEXT_CHUNK = 32 << 20  # editors write their whole history into a PNG's XMP


@dataclass(frozen=True)
class Page:
    """One page or frame of a file that has `count` of them."""

    image: Image.Image
    count: int
    warnings: tuple[Notice, ...] = ()


def read_image(
    data: bytes,
    page: int | None = None,
    max_pixels: int = MAX_PIXELS,
    admit: Callable[[int], None] = lambda pixels: None,
) -> Page:
    """Decode a page, counted from 1. The bytes decide the format.

    `admit` hears the count of pixels before they are decoded, and may refuse them.
    """
    with _explained(max_pixels):
        image, count = (_pdf_page if _is_pdf(data) else _raster_page)(data, page, max_pixels, admit)
    if page is None and count > 1:
        message = f"The file has {count} pages or frames; the first was used. `page` picks another."
        return Page(image, count, (Notice("first_page_only", message),))
    return Page(image, count)


def read_page(path: Path, page: int | None = None, max_pixels: int = MAX_PIXELS) -> Page:
    """`read_image` for a file. Every fault, a missing file too, is an `InputError`."""
    return read_image(_content(path), page, max_pixels)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"The file is over {MAX_FILE_BYTES:,} bytes.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"The file can't be read: {error.strerror}.") from error


def count_pages(file: Path | bytes) -> int:
    """How many pages or frames there are to pick from, without decoding them."""
    data = _content(file) if isinstance(file, Path) else file
    with _explained(MAX_PIXELS):
        if not _is_pdf(data):
            return _frames(Image.open(io.BytesIO(data), formats=_FORMATS))
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            return len(document)


@contextmanager
def _explained(max_pixels: int) -> Iterator[None]:
    try:
        yield
    except (ViscotError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_many_pixels("The image", max_pixels) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "The file is not an image that can be read. The formats are JPEG, PNG, WebP, AVIF, "
            "HEIC, TIFF, BMP, GIF and PDF.",
            param="image",
            code="unreadable_image",
        ) from error
    except Exception as error:  # each decoder has its own exceptions for a damaged file
        message = f"The file is damaged, cut short or locked: {error}"
        raise InputError(message, param="image", code="unreadable_image") from error


def _too_many_pixels(subject: str, max_pixels: int) -> TooLarge:
    message = f"{subject} has more pixels than the limit of {max_pixels:,}."
    return TooLarge(message, param="image", code="too_many_pixels")


def _index(page: int | None, count: int) -> int:
    if page is not None and not 1 <= page <= count:
        raise InputError(f"There is no page {page}: the file has pages 1 to {count}.", param="page")
    return (page or 1) - 1


def _is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf\0\t\r\n ").startswith(b"%PDF-")


def _pdf_page(
    data: bytes, page: int | None, max_pixels: int, admit: Callable[[int], None]
) -> tuple[Image.Image, int]:
    with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
        document.init_forms()  # or what people typed into a form is not drawn
        sheet = document[_index(page, len(document))]
        width, height = sheet.get_size()  # in points, 72 an inch
        # A photo saved as a PDF often has a point for each pixel; 200 dpi would only blow it up.
        budget = min(max_pixels, 36_000_000)
        scale = min(
            max([PDF_DPI / 72, *_scan_scales(sheet)]), 0.99 * math.sqrt(budget / (width * height))
        )
        admit(math.ceil(width * scale) * math.ceil(height * scale))
        with closing(sheet.render(scale=scale)) as bitmap:  # pyright: ignore[reportArgumentType]
            return bitmap.to_pil().convert("RGB"), len(document)


def _scan_scales(sheet: pypdfium2.PdfPage) -> Iterator[float]:
    """Pixels a point of each image that fills half the page. The zoom needs all that they hold."""
    for part in sheet.get_objects(max_depth=1):
        if isinstance(part, pypdfium2.PdfImage):
            left, bottom, right, top = part.get_bounds()
            if (area := (right - left) * (top - bottom)) >= math.prod(sheet.get_size()) / 2:
                yield math.sqrt(math.prod(part.get_px_size()) / area)


def _frames(image: Image.Image) -> int:
    # A phone's JPEG holds gain maps, depth and previews as further frames. They are not pages.
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _raster_page(
    data: bytes, page: int | None, max_pixels: int, admit: Callable[[int], None]
) -> tuple[Image.Image, int]:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    count = _frames(image)
    index = _index(page, count)
    if page is not None:
        image.seek(index)
    if image.width * image.height > max_pixels:
        raise _too_many_pixels(f"The image, {image.width} × {image.height},", max_pixels)
    admit(image.width * image.height)
    image.load()
    with suppress(Exception):  # broken EXIF says nothing of the pixels, which stay as stored
        ImageOps.exif_transpose(image, in_place=True)
    upright = _in_srgb(_on_white(_eight_bit(image)), image.info.get("icc_profile"))
    if image.format == "TIFF":
        upright = _square_pixels(upright, *map(float, image.info.get("dpi", (1, 1))))
    upright = upright._new(upright.im)  # the same pixels, without the file and its decoder
    upright.info = {}  # no location or camera data travels on with a crop
    return upright, count


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep greys, which Pillow's own conversion would clip to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    tags = getattr(image, "tag_v2", {})  # of a TIFF
    if image.mode.startswith("I;16"):
        low, high = 0, 2 ** tags.get(ExifTags.Base.BitsPerSample, [16])[0] - 1
        if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:  # white is zero
            low, high = high, low
    else:  # 32-bit integers and floats have no agreed range
        low, high = min(values.min(), 0), max(values.max(), 1)
    grey = np.rint((values - low) * (255 / (high - low))).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _square_pixels(image: Image.Image, across: float, down: float) -> Image.Image:
    """A fax has twice as many dots an inch across as down."""
    if down > 0 and 1.5 < across / down < 2.5:
        return image.resize((image.width, round(image.height * across / down)))
    return image


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """From any opaque mode. RGB is changed in place: a copy of a large scan is 400 MB."""
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image, image if image.mode == "RGB" else None)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)  # a camera puts the same profile in every photo
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    with suppress(OSError, ImageCms.PyCMSError):  # viewers ignore a broken profile too
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode in ("RGB", "CMYK") and "sRGB" not in ImageCms.getProfileDescription(source):
            shareable = ImageCms.Flags.NOCACHE  # between threads
            return ImageCms.buildTransform(source, _SRGB, mode, "RGB", flags=shareable)
    return None


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    paper = Image.new("RGB", image.size, "white")
    paper.paste(layer, mask=layer)
    return paper
