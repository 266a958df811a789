"""An image as callers have it, turned into the string that the server takes."""

import base64
import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

from PIL import Image, ImageOps

from ...server.schemas.files import FileBody

ImageInput = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | FileBody

_FOR_THE_SERVER = re.compile(r"https?://|data:|file-[0-9a-f]{32}$", re.IGNORECASE)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


class StepInput(TypedDict, total=False):
    text: str
    image: ImageInput | None


def is_for_the_server(image: object) -> bool:
    """A URL or a file id. Any other string is a path on this machine."""
    return isinstance(image, str) and bool(_FOR_THE_SERVER.match(image))


def image_string(image: ImageInput) -> str:
    if isinstance(image, FileBody):
        return image.id
    if is_for_the_server(image):
        return str(image)
    return "data:;base64," + base64.b64encode(file_bytes(image)).decode()


def file_bytes(source: str | os.PathLike[str] | bytes | BinaryIO | Image.Image) -> bytes:
    """A file goes as it is, so that the server alone decides how it is read."""
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser().read_bytes()
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, Image.Image):
        return _lossless(source)
    if not hasattr(source, "read"):
        kind = type(source).__name__
        raise TypeError(f"An image is a path, a URL, bytes or a PIL image, not a {kind}.")
    return source.read()


def data_url_bytes(url: str) -> bytes:
    return base64.b64decode(url.partition(",")[2])


def step_fields(step: StepInput | ImageInput) -> Mapping[str, Any]:
    """A string is a step's text."""
    if isinstance(step, str):
        return {"text": step}
    fields = step if isinstance(step, dict) else {"image": step}
    image: Any = fields.get("image")
    return {**fields, "image": None if image is None else image_string(image)}


def message_fields(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """Among OpenAI's parts, a string is text and an image object is an image.

    No string is taken for a path here, so messages from strangers can't name a local file.
    """

    def part(given: Any) -> Any:
        if isinstance(given, str):
            return {"type": "text", "text": given}
        if isinstance(given, Mapping):
            return given
        return {"type": "image_url", "image_url": {"url": image_string(given)}}

    content = message.get("content")
    if isinstance(content, str) or not isinstance(content, Sequence):
        return message
    return {**message, "content": [part(each) for each in content]}


def _lossless(image: Image.Image) -> bytes:
    """Upright, as the file that it was opened from would be."""
    buffer, upright = io.BytesIO(), ImageOps.exif_transpose(image)
    upright.save(buffer, "PNG" if image.mode in _PNG_MODES else "TIFF", compress_level=1)
    return buffer.getvalue()
