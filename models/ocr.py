"""The text in an image, by PaddleOCR's models, which come inside the RapidOCR package."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from PIL import Image

from .errors import EngineError
from .ocr_geometry import MOST_SIDE, Edges, Strip, ink_boxes, strips

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and hanzi
WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")

# The recogniser's scores. A line that is fed to it on its head mostly gets 0.5 to 0.85.
_LEGIBLE, _GOOD, _SURE, _CLEARLY_BETTER = 0.5, 0.9, 0.97, 0.05
_VOTERS = 5  # the longest lines, which say which way the others are tried first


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
    quarters: int = 0  # anticlockwise turns of the image that would make this line upright


class Ocr(Protocol):
    name: str

    async def read(self, image: Image.Image) -> list[Line]:
        """Whichever way each line runs. Upright ones come from the top down."""
        ...


class _Read(NamedTuple):
    text: str
    score: float
    quarters: int
    centres: list[float]  # of each letter but spaces, as a share of the line's length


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
                "Global.use_vertical_padding": False,
                "Det.limit_type": "max",
                "Det.limit_side_len": MOST_SIDE,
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
        return [line for strip in strips(image) for line in self._lines(strip)]

    def _lines(self, strip: Strip) -> Iterator[Line]:
        found = self._find(strip.pixels)
        crops = [crop for crop, _ in found]
        # RapidOCR's own classifier of direction turns one good line in thirty on its head.
        longest = sorted(range(len(crops)), key=lambda at: -_length(crops[at]))[:_VOTERS]
        voters = {at: self._best(crops[at], 0, _SURE) for at in longest}
        votes = Counter[int]()
        for read in voters.values():
            votes[read.quarters] += len(read.centres) * (read.score >= _GOOD)
        usual = max(range(4), key=votes.__getitem__)
        for at, (crop, corners) in enumerate(found):
            read = voters.get(at)
            if not read or read.quarters != usual:
                read = self._best(crop, usual, _GOOD)
            if read.score >= _LEGIBLE and read.centres:
                yield from _placed(read, crop, corners, strip)

    def _find(self, pixels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each line's pixels as they lie, and its corners [4, 2], clockwise from the top left."""
        from rapidocr.main import RapidOCRError

        try:
            crops, found = self._reader.detect_and_crop(pixels, {})
        except RapidOCRError:  # there are none
            return []
        lines = []
        for crop, corners in zip(crops, np.asarray(found.boxes), strict=True):
            width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
            was_laid_flat = height > width and crop.shape[1] >= 1.5 * crop.shape[0]
            lines.append((np.rot90(crop, -1) if was_laid_flat else crop, corners))
        return lines

    def _best(self, crop: np.ndarray, usual: int, enough: float) -> _Read:
        """Tries the usual way first, unless the line's shape rules it out."""
        is_tall, length = crop.shape[0] > crop.shape[1], _length(crop)
        lengthways = [1, 3] if is_tall else [0, 2]
        first = usual if usual in lengthways or length < 2.5 else lengthways[0]
        best = self._recognise(crop, first)
        for quarters in lengthways if length >= 1.5 else ():
            if best.score < enough and quarters != first:
                other = self._recognise(crop, quarters)
                if other.score > max(best.score + _CLEARLY_BETTER, _GOOD * (first == usual)):
                    best = other
        return best

    def _recognise(self, crop: np.ndarray, quarters: int) -> _Read:
        read: Any = self._reader.recognize_txt([np.ascontiguousarray(np.rot90(crop, quarters))])
        steps = read.word_results[0]
        centres = [(step + 0.5) / steps.line_txt_len for word in steps.word_cols for step in word]
        return _Read(read.txts[0], read.scores[0], quarters, centres)


def _length(crop: np.ndarray) -> float:
    """In line heights."""
    return max(crop.shape[:2]) / min(crop.shape[:2])


def _placed(read: _Read, crop: np.ndarray, corners: np.ndarray, strip: Strip) -> Iterator[Line]:
    """The part of the line that is this strip's to report, if any."""
    spans, centres = list(WORD.finditer(read.text)), iter(read.centres)
    letters = [[next(centres) for _ in span[0]] for span in spans]
    origin, right, _, below = np.roll(corners, -read.quarters, axis=0)
    axes = np.array([right - origin, below - origin])
    kept: list[tuple[re.Match[str], Word]] = []
    boxes = ink_boxes(np.rot90(crop, read.quarters), letters)
    for span, (x0, y0, x1, y1) in zip(spans, boxes, strict=True):
        quad = origin + np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes
        if edges := strip.in_image(quad):
            kept.append((span, Word(span[0], edges)))
    if kept:
        text = read.text[kept[0][0].start() : kept[-1][0].end()]
        yield Line(text, tuple(word for _, word in kept), "ocr", read.quarters)


def _cores() -> int:
    """ONNX Runtime would start a thread on each of the machine's, whatever the process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
