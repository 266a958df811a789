"""Text on a page, as OCR would report it or as pixels."""

import re

from PIL import Image, ImageDraw, ImageFont

from viscot.models.ocr import Line, Word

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


class ScriptedOcr:
    name = "scripted-ocr"

    def __init__(self, page):
        self.page, self.reads = page, 0

    async def read(self, image):
        self.reads += 1
        return typed(self.page)


def printed(size, text, at, height=28):
    """An image with one line of text, and the box of its ink."""
    image, font = Image.new("RGB", size, "white"), ImageFont.load_default(height)
    draw = ImageDraw.Draw(image)
    draw.text(at, text, "black", font)
    return image, draw.textbbox(at, text, font)
