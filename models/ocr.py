"""The text in an image, by PaddleOCR's models."""

import asyncio
import cmath
import math
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Literal, NamedTuple, Protocol

import numpy as np
from PIL import Image

from . import cores
from .errors import EngineError
from .ocr_geometry import Edges, Strip, ink_boxes, strips, turned
from .ocr_letters import Letters, Rival, spelled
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


@dataclass(frozen=True)
class Word:
    """In scripts without spaces, one character."""

    text: str
    edges: Edges
    sureness: float = field(default=1, compare=False)  # OCR's, of its least sure letter or digit
    rivals: tuple[Rival, ...] = field(default=(), compare=False)  # from its start to the next's


@dataclass(frozen=True)
class Line:
    """A run of text. A wide gap ends it, so a label and its value are often two."""

    text: str
    words: tuple[Word, ...]
    source: Literal["ocr", "text_layer"] = "ocr"
    quarters: int = 0  # anticlockwise turns of the image that would make this line upright
    slant: float = field(default=0, compare=False)  # radians, clockwise, that it then runs downhill

    def turned(self, size: Size, quarters: int) -> "Line":
        """As it lies once its image, which has this size, is turned anticlockwise."""
        if not quarters:  # as on most pages, whose every word would be copied
            return self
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
    letters: Letters
    quarters: int

    @property
    def score(self) -> float:
        return self.letters.score

    @property
    def is_doubted(self) -> bool:
        """Legible, but for a character or two."""
        pairs = zip(self.letters.text, self.letters.scores, strict=True)
        return self.score >= _LEGIBLE and any(s < _DOUBTED for each, s in pairs if each != " ")


class PaddleOcr:
    def __init__(self) -> None:
        from .ocr_networks import Finder, Recogniser

        self.name = f"rapidocr@{metadata.version('rapidocr')}-int8"
        count = min(cores.count(), _MOST_CORES)
        self._pages = ThreadPoolExecutor(math.ceil(count / _CORES_A_PAGE), "viscot-ocr")
        self._lines = ThreadPoolExecutor(count, "viscot-ocr-line")
        # A line is too small to share among cores, so each core reads lines of its own.
        self._finder, self._recogniser = Finder(count), Recogniser()

    async def read(self, image: Image.Image) -> list[Line]:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pages, self._read, image)
        except Exception as error:  # OpenCV and ONNX Runtime each have their own
            reason = str(error).strip().rpartition("\n")[2] or type(error).__name__
            raise EngineError(f"OCR failed: {reason}") from error

    @cores.reading()
    def _read(self, image: Image.Image) -> list[Line]:
        # PaddleOCR's own classifier of direction turns some good lines on their heads.
        found = self._find(image)
        longest = sorted(range(len(found)), key=lambda at: -found[at].length)[:_VOTERS]
        reads = dict(self._lines.map(lambda at: (at, self._best(found[at], _SURE)), longest))
        votes = Counter[int]()
        for read in reads.values():
            votes[read.quarters] += len(read.letters.centres) * (read.score >= _GOOD)
        quarters = next((way for way in votes if votes[way] > MOST * votes.total()), 0)
        if quarters:  # lines are found better upright
            image = image.rotate(90 * quarters, expand=True)
            found, reads = self._find(image), {}
        back = -quarters % 4

        def lines_of(at: int) -> list[Line]:
            read = reads.get(at) or self._best(found[at], _GOOD, as_given=back)
            read = self._closer(found[at], read) if read.is_doubted else read
            is_legible = read.score >= _LEGIBLE and read.letters.centres
            return list(_placed(read, found[at])) if is_legible else []

        every = self._lines.map(lines_of, range(len(found)))
        return [line.turned(image.size, back) for lines in every for line in lines]

    def _find(self, image: Image.Image) -> list[_Found]:
        return [
            _Found(crop, corners, strip)
            for pixels, strip in strips(image)
            for crop, corners in self._finder.lines(pixels)
        ]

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
        return _Read(self._recogniser.read(line[margin : len(line) - margin]), quarters)


def _placed(read: _Read, found: _Found) -> Iterator[Line]:
    """The part of the line that is this strip's to report, if any."""
    text, every_score, every_centre, rivals = spelled(read.letters)
    spans, centres = list(WORD.finditer(text)), iter(every_centre)
    nexts = [*(span.start() for span in spans[1:]), math.inf]
    letters = [[next(centres) for _ in span[0]] for span in spans]
    origin, right, _, below = np.roll(found.corners, -read.quarters, axis=0)
    axes = np.array([right - origin, below - origin])
    kept: list[tuple[re.Match[str], Word]] = []
    boxes = ink_boxes(np.rot90(found.crop, read.quarters), letters)
    for span, end, (x0, y0, x1, y1) in zip(spans, nexts, boxes, strict=True):
        quad = origin + np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes
        if edges := found.strip.in_image(quad):
            scores = zip(span[0], every_score[span.start() :], strict=False)
            sureness = min((score for letter, score in scores if letter.isalnum()), default=1)
            own = (each.moved(-span.start()) for each in rivals if span.start() <= each.start < end)
            kept.append((span, Word(span[0], edges, sureness, tuple(own))))
    if kept:
        text = text[kept[0][0].start() : kept[-1][0].end()]
        along = complex(*axes[0]) * (-1j) ** read.quarters
        yield Line(text, tuple(word for _, word in kept), "ocr", read.quarters, cmath.phase(along))
