"""The text in an image, by PaddleOCR's models, which come inside the RapidOCR package."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from PIL import Image

from . import cores
from .errors import EngineError
from .ocr_finding import Quads, lines_in
from .ocr_geometry import MOST_SIDE, Edges, Strip, ink_boxes, strips, turned
from .types import Size

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and hanzi
WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")

# The recogniser's scores. A line that is fed to it on its head mostly gets 0.5 to 0.85.
_LEGIBLE, _GOOD, _SURE, _CLEARLY_BETTER = 0.5, 0.9, 0.95, 0.05
_DOUBTED = 0.85  # of a line's least sure character
_TRIM = 0.1  # of a line's height. Its box is loose, and often takes in its neighbours' ink.
MOST = 2 / 3  # of the letters, for an image to lie as they run
_VOTERS = 5  # the longest lines, which say which way the image lies
_MOST_CORES, _CORES_A_PAGE = 16, 4  # finding a large page's lines takes about a gigabyte
_SETTINGS = {
    "Global.log_level": "error",
    "Global.return_word_box": True,
    # Its own resizing fails on a thin strip, or blows it up to gigabytes.
    "Global.use_vertical_padding": False,
    "Det.limit_type": "max",
    "Det.limit_side_len": MOST_SIDE,
    "Det.max_candidates": 10_000,  # a large table has more cells than its 1,000
    "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
    "Rec.rec_img_shape": [3, 48, 160],  # and a short line to this width
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
}


@dataclass(frozen=True)
class Word:
    """In scripts without spaces, one character."""

    text: str
    edges: Edges
    sureness: float = field(default=1, compare=False)  # OCR's, of its least sure letter or digit


@dataclass(frozen=True)
class Line:
    """A run of text. A wide gap ends it, so a label and its value are often two."""

    text: str
    words: tuple[Word, ...]
    source: Literal["ocr", "text_layer"] = "ocr"
    quarters: int = 0  # anticlockwise turns of the image that would make this line upright

    def turned(self, size: Size, quarters: int) -> "Line":
        """As it lies once its image, which has this size, is turned anticlockwise."""
        words = tuple(replace(w, edges=turned(w.edges, size, quarters)) for w in self.words)
        return replace(self, words=words, quarters=(self.quarters - quarters) % 4)


class Ocr(Protocol):
    name: str

    async def read(self, image: Image.Image) -> list[Line]:
        """Whichever way each line runs. Upright ones come from the top down."""
        ...


class _Found(NamedTuple):
    crop: np.ndarray  # a line's pixels, as they lie
    corners: np.ndarray  # [4, 2] in the strip, clockwise from the top left
    strip: Strip

    @property
    def length(self) -> float:
        """In line heights."""
        return max(self.crop.shape[:2]) / min(self.crop.shape[:2])


class _Read(NamedTuple):
    text: str
    score: float
    quarters: int
    centres: list[float]  # of each letter but spaces, as a share of the line's length
    scores: list[float]  # of each character

    @property
    def is_doubted(self) -> bool:
        """Legible, but for a character or two."""
        pairs = zip(self.text, self.scores, strict=False)
        return self.score >= _LEGIBLE and any(s < _DOUBTED for each, s in pairs if each != " ")


class PaddleOcr:
    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self.name = f"rapidocr@{metadata.version('rapidocr')}"
        count = min(cores.count(), _MOST_CORES)
        self._pages = ThreadPoolExecutor(math.ceil(count / _CORES_A_PAGE), "viscot-ocr")
        self._lines = ThreadPoolExecutor(count, "viscot-ocr-line")
        # A line is too small to share among cores, so each core reads lines of its own.
        self._finder, self._reader = (
            RapidOCR(params=_SETTINGS | {"EngineConfig.onnxruntime.intra_op_num_threads": threads})
            for threads in (count, 1)
        )

    async def read(self, image: Image.Image) -> list[Line]:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pages, self._read, image)
        except Exception as error:  # OpenCV, ONNX Runtime and RapidOCR each have their own
            reason = str(error).strip().rpartition("\n")[2] or type(error).__name__
            raise EngineError(f"OCR failed: {reason}") from error

    @cores.reading()
    def _read(self, image: Image.Image) -> list[Line]:
        # RapidOCR's own classifier of direction turns some good lines on their heads.
        found = self._find(image)
        longest = sorted(range(len(found)), key=lambda at: -found[at].length)[:_VOTERS]
        reads = dict(self._lines.map(lambda at: (at, self._best(found[at], _SURE)), longest))
        votes = Counter[int]()
        for read in reads.values():
            votes[read.quarters] += len(read.centres) * (read.score >= _GOOD)
        quarters = next((way for way in votes if votes[way] > MOST * votes.total()), 0)
        if quarters:  # lines are found better upright
            image = image.rotate(90 * quarters, expand=True)
            found, reads = self._find(image), {}
        back = -quarters % 4

        def lines_of(at: int) -> list[Line]:
            read = reads.get(at) or self._best(found[at], _GOOD, as_given=back)
            read = self._closer(found[at], read) if read.is_doubted else read
            return list(_placed(read, found[at])) if read.score >= _LEGIBLE and read.centres else []

        every = self._lines.map(lines_of, range(len(found)))
        return [line.turned(image.size, back) for lines in every for line in lines]

    def _find(self, image: Image.Image) -> list[_Found]:
        from rapidocr.ch_ppocr_det import TextDetector

        found = []
        for pixels, strip in strips(image):
            quads = TextDetector.sorted_boxes(lines_in(pixels, self._quads))
            crops = self._finder.crop_text_regions(pixels, quads)
            for crop, corners in zip(crops, quads, strict=True):
                width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
                was_laid_flat = height > width and crop.shape[1] >= 1.5 * crop.shape[0]
                found.append(_Found(np.rot90(crop, -int(was_laid_flat)), corners, strip))
        return found

    def _quads(self, pixels: np.ndarray) -> Quads:
        from rapidocr.main import RapidOCRError

        with suppress(RapidOCRError):  # there are no lines
            return np.asarray(self._finder.detect_and_crop(pixels, {})[1].boxes)
        return np.zeros((0, 4, 2), np.float32)

    def _best(self, found: _Found, enough: float, as_given: int = 0) -> _Read:
        """Upright first, unless its shape rules that out. Another way must read clearly better."""
        ways = [1, 3] if found.crop.shape[0] > found.crop.shape[1] else [0, 2]
        if found.length < 2.5:  # a letter or two may be any shape
            ways = [0, as_given, *(ways if found.length >= 1.5 else ())]
        first, *others = dict.fromkeys(ways)
        best = self._recognise(found.crop, first)
        for quarters in others:
            if best.score < enough:
                other = self._recognise(found.crop, quarters)
                if other.score > max(best.score + _CLEARLY_BETTER, 0 if first else _GOOD):
                    best = other
        return best

    def _closer(self, found: _Found, read: _Read) -> _Read:
        """The surer of this reading and one of the line's middle, whose letters are larger."""
        return max(read, self._recognise(found.crop, read.quarters, _TRIM), key=lambda r: r.score)

    def _recognise(self, crop: np.ndarray, quarters: int, trim: float = 0) -> _Read:
        line = np.rot90(crop, quarters)
        margin = round(trim * len(line))
        line = np.ascontiguousarray(line[margin : len(line) - margin])
        read: Any = self._reader.recognize_txt([line])
        steps = read.word_results[0]
        centres = [(step + 0.5) / steps.line_txt_len for word in steps.word_cols for step in word]
        return _Read(read.txts[0], read.scores[0], quarters, centres, steps.confs)


def _placed(read: _Read, found: _Found) -> Iterator[Line]:
    """The part of the line that is this strip's to report, if any."""
    spans, centres = list(WORD.finditer(read.text)), iter(read.centres)
    letters = [[next(centres) for _ in span[0]] for span in spans]
    origin, right, _, below = np.roll(found.corners, -read.quarters, axis=0)
    axes = np.array([right - origin, below - origin])
    kept: list[tuple[re.Match[str], Word]] = []
    boxes = ink_boxes(np.rot90(found.crop, read.quarters), letters)
    for span, (x0, y0, x1, y1) in zip(spans, boxes, strict=True):
        quad = origin + np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes
        if edges := found.strip.in_image(quad):
            scores = zip(span[0], read.scores[span.start() :], strict=False)
            sureness = min((score for letter, score in scores if letter.isalnum()), default=1)
            kept.append((span, Word(span[0], edges, sureness)))
    if kept:
        text = read.text[kept[0][0].start() : kept[-1][0].end()]
        yield Line(text, tuple(word for _, word in kept), "ocr", read.quarters)
