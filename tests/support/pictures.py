"""Images that tests draw for themselves."""

import base64
import io

import numpy as np
from PIL import Image


def noise(width=640, height=480, seed=0):
    """Blocks of random colour: no two crops of it are alike."""
    blocks = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((width, height), Image.Resampling.NEAREST)


def grain(width, height):
    """Random pixels: there is as much to see in one place as in any other."""
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    return Image.fromarray(pixels)


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def as_url(image):
    """A data URL of an image or of a file's bytes."""
    data = image if isinstance(image, bytes) else encoded(image)
    return "data:image/png;base64," + base64.b64encode(data).decode()


def from_url(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
