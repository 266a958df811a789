"""The text in an image, by PaddleOCR's models, which come inside the RapidOCR package."""

import asyncio
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata, util
from typing import Any, Literal, Protocol

import numpy as np
from PIL import Image

from .errors import EngineError, InputError

# An image is scaled into this range of pixels. A limit on its side would blur a long receipt.
_LEAST_PIXELS, _MOST_PIXELS = 500_000, 4_000_000
_LEAST_SIDE, _MOST_SIDE = 64, 16_000

Edges = tuple[float, float, float, float]  # x0, y0, x1, y1, in pixels of the image that was given


@dataclass(frozen=True)
class Word:
    """In scripts without spaces, one character."""

    text: str
    edges: Edges


@dataclass(frozen=True)
class Line:
    """A run of text. A wide gap ends it, so a label and its value are often two."""

    text: str
    words: tuple[Word, ...]
    source: Literal["ocr", "text_layer"] = "ocr"


class Ocr(Protocol):
    name: str

    async def read(self, image: Image.Image) -> list[Line]:
        """From the top down, and from left to right."""
        ...


def require_ocr() -> None:
    if not all(map(util.find_spec, ("rapidocr", "onnxruntime"))):
        message = (
            "Finding boxes needs OCR, which is not installed. In the server's checkout, run "
            'pip install ".[ocr]"'
        )
        raise InputError(message, param="kind", code="unsupported")


class PaddleOcr:
    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self.name = f"rapidocr@{metadata.version('rapidocr')}"
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="viscot-ocr")
        self._reader = RapidOCR(
            params={
                "Global.log_level": "error",
                "Global.return_word_box": True,
                # Its own resizing fails on a thin strip, or blows it up to gigabytes.
                "Global.use_preprocess_img": False,
                "Global.use_vertical_padding": False,
                "Det.limit_type": "max",
                "Det.limit_side_len": _MOST_SIDE,
                "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
                "EngineConfig.onnxruntime.intra_op_num_threads": _cores(),
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    async def read(self, image: Image.Image) -> list[Line]:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._read, image)
        except Exception as error:  # OpenCV, ONNX Runtime and RapidOCR each have their own
            reason = str(error).strip().rpartition("\n")[2] or type(error).__name__
            raise EngineError(f"OCR failed: {reason}") from error

    def _read(self, image: Image.Image) -> list[Line]:
        pixels = image.width * image.height
        scale = math.sqrt(min(max(pixels, _LEAST_PIXELS), _MOST_PIXELS) / pixels)
        scale = min(scale, _MOST_SIDE / max(image.size))
        width, height = (math.ceil(side * scale) for side in image.size)
        sheet = Image.new("RGB", (max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)), "white")
        sheet.paste(image.resize((width, height), reducing_gap=2))
        found: Any = self._reader(sheet)
        if not getattr(found, "txts", None):
            return []
        return [
            Line(line, tuple(Word(text, _edges(quad, scale)) for text, _, quad in words))
            for line, words in zip(found.txts, found.word_results, strict=True)
        ]


def _edges(quad: Sequence[Sequence[float]], scale: float) -> Edges:
    corners = np.asarray(quad) / scale  # [4, 2]
    (x0, y0), (x1, y1) = corners.min(0).tolist(), corners.max(0).tolist()
    return x0, y0, x1, y1


def _cores() -> int:
    """ONNX Runtime would start a thread on each of the machine's, whatever the process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
