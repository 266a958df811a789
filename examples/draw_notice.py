"""Draws notice.png: a poster whose small print is lost when the whole page is shrunk.

python examples/draw_notice.py
"""

from pathlib import Path

from PIL import Image, ImageDraw

INK, SEA, SUN, PAPER = "#16263a", "#2b6c9e", "#f2b134", "#fbf7ee"


def draw() -> Image.Image:
    page = Image.new("RGB", (1800, 2400), PAPER)
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 1800, 360), INK)
    pen.text((900, 180), "ISLAND FERRY", PAPER, anchor="mm", font_size=190)
    pen.ellipse((1230, 480, 1530, 780), SUN)
    pen.polygon([(860, 560), (860, 1060), (480, 1060)], "white", INK, width=8)
    pen.polygon([(900, 680), (900, 1060), (1180, 1060)], SUN, INK, width=8)
    pen.polygon([(420, 1100), (1260, 1100), (1120, 1280), (560, 1280)], INK)
    pen.rectangle((0, 1240, 1800, 1480), SEA)
    pen.text((900, 1640), "Sailing daily, all summer", INK, anchor="mm", font_size=110)
    small_print = {
        140: ["Boarding closes ten minutes early.", "Bicycles and dogs travel free."],
        1180: ["Please quote at the gate:", "Booking number 5839-2746"],
    }
    for left, lines in small_print.items():
        pen.multiline_text((left, 2040), "\n".join(lines), INK, spacing=18, font_size=30)
    return page


if __name__ == "__main__":
    for copy in ("examples/notice.png", "server/web/example.png"):
        draw().quantize(64).save(Path(__file__).parents[1] / copy, optimize=True)
