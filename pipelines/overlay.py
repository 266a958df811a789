"""The evidence made visible: boxes drawn on a picture."""

from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw

from .boxes import Box
from .types import Status

BOX_COLOUR = "#e5202e"
REGION_COLOUR = "#6ea8f5"


def shown(status: Status | None, evidence: Iterable[Box], places: Iterable[Box]) -> list[Box]:
    """The boxes that a result points at. Where it has no evidence, the places that were found."""
    return [] if status == "not_found" else list(evidence) or list(places)


def overlay(image: Image.Image, boxes: Sequence[Box], regions: Iterable[Box] = ()) -> Image.Image:
    """A copy of the image with a red frame around each box, and each region in thin blue."""
    canvas = image.copy()
    pen = ImageDraw.Draw(canvas)
    line = max(2, max(image.size) // 400)
    for region in regions:
        _outline(pen, region, REGION_COLOUR, line // 2)
    for box in boxes:
        width = max(2, min(line, int(box.height) // 4))  # or it would hide the next line of text
        _outline(pen, grown(box, 1.5 * width).clipped(image.size), BOX_COLOUR, width)
    # Lines are wiped from the boxed words, but not from a box within a box or at the image's edge.
    inner = grown(Box(0, 0, *image.size), -line)
    for box in boxes:
        holds_another = any(b != box and box.intersection(b).area > b.area / 2 for b in boxes)
        if (words := box.intersection(inner)).area and not holds_another:
            canvas.paste(image.crop(words.pixels()), words.pixels()[:2])
    return canvas


def grown(box: Box, margin: float) -> Box:
    return Box(box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin)


def _outline(pen: ImageDraw.ImageDraw, box: Box, colour: str, width: int) -> None:
    x0, y0, x1, y1 = box.pixels()
    pen.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), outline=colour, width=width)
