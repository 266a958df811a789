"""The evidence made visible: boxes drawn on a picture."""

from collections.abc import Iterable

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
