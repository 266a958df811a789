"""What a transparent image is laid on."""

import numpy as np
from PIL import Image, ImageChops, ImageFilter

_SHADES = (255, 0, 128)  # by preference; grey shows light and dark content at once
_LEAST_CONTRAST = 48  # of 255
_CELL = 8  # pixels a side


def on_backdrop(image: Image.Image) -> Image.Image:
    """Opaque, on white unless black or grey hides less of it."""
    if not image.has_transparency_data:
        return image
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    paper = Image.new("RGB", image.size, (_shade(layer),) * 3)
    paper.paste(layer, mask=layer)
    return paper


def _shade(layer: Image.Image) -> int:
    """Only outlines count: what lies within an opaque shape shows on any backdrop."""
    alpha = layer.getchannel("A")
    if not (is_clear := _near(_cells(alpha, range(128)))).any():
        return _SHADES[0]
    outline, grey = is_clear & (np.asarray(_cells(alpha, range(64, 256))) > 0), layer.convert("L")
    hidden: dict[int, int] = {}
    for shade in _SHADES:
        contrast = ImageChops.multiply(grey.point([abs(v - shade) for v in range(256)]), alpha)
        # Nearby, since the pale fringe of a dark letter is no loss.
        shows = _near(_cells(contrast, range(_LEAST_CONTRAST, 256)))
        hidden[shade] = int(np.count_nonzero(outline & ~shows))
        if not hidden[shade]:
            break
    return min(hidden, key=hidden.__getitem__)


def _cells(band: Image.Image, values: range) -> Image.Image:
    """A pixel for each cell, above zero if the cell holds one of `values`."""
    return band.point([255 * (value in values) for value in range(256)]).reduce(_CELL)


def _near(cells: Image.Image) -> np.ndarray:
    return np.asarray(cells.filter(ImageFilter.MaxFilter(3))) > 0
