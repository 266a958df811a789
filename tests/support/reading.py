"""Text on a page, as OCR would report it or as pixels."""

import re

from PIL import Image, ImageDraw, ImageFont

from viscot.models.ocr import Line, Word
from viscot.pipelines.pages.turns import Turn

LETTER, LINE = 10, 20  # pixels


def typed(page):
    """The lines of a page in a fixed-width font. Two spaces end a line, as a wide gap does."""
    return [
        Line(run[0], tuple(_word(word, run.start(), row) for word in re.finditer(r"\S+", run[0])))
        for row, text in enumerate(page.split("\n"))
        for run in re.finditer(r"\S+(?: \S+)*", text)
    ]


def _word(word, offset, row):
    x0, x1 = ((offset + edge) * LETTER for edge in word.span())
    return Word(word[0], (x0, row * LINE, x1, (row + 1) * LINE))


def lying(lines, size, quarters):
    """Upright lines as they lie in an image of this size, which needs that many turns."""
    back = Turn(size[::-1] if quarters % 2 else size, -quarters % 4)
    return list(map(back.line, lines))


class ScriptedOcr:
    name = "scripted-ocr"

    def __init__(self, page, quarters=0):
        self.page, self.quarters, self.reads = page, quarters, 0

    async def read(self, image):
        self.reads += 1
        return lying(typed(self.page), image.size, self.quarters)


def printed(size, text, at, height=28):
    """An image with one line of text, and the box of its ink."""
    image, font = Image.new("RGB", size, "white"), ImageFont.load_default(height)
    draw = ImageDraw.Draw(image)
    draw.text(at, text, "black", font)
    return image, draw.textbbox(at, text, font)
