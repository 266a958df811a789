"""Images out: boxes drawn on a picture, and pictures as data URLs."""

import base64
import io
from collections.abc import Iterable
from typing import Literal

from PIL import Image, ImageDraw

from .boxes import Box

BOX_COLOUR = "#e5202e"
REGION_COLOUR = "#1570ef"


def overlay(image: Image.Image, boxes: Iterable[Box], regions: Iterable[Box] = ()) -> Image.Image:
    """A copy of the image with what was found in red, and what was cut out in blue."""
    canvas = image.copy()
    pen = ImageDraw.Draw(canvas)
    line = max(2, max(image.size) // 300)
    for colour, outlines in ((REGION_COLOUR, regions), (BOX_COLOUR, boxes)):
        for box in outlines:
            x0, y0, x1, y1 = box.pixels()
            pen.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), outline=colour, width=line)
    return canvas


def data_url(image: Image.Image, format: Literal["png", "jpeg"] = "png") -> str:
    buffer = io.BytesIO()
    image.save(buffer, format, compress_level=1, quality=90)
    return f"data:image/{format};base64,{base64.b64encode(buffer.getbuffer()).decode()}"
