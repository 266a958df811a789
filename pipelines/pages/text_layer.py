"""A PDF's own words, as far as its pixels bear them out. OCR reads whatever ink is left."""

import asyncio
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from PIL import Image
from rapidfuzz import fuzz

from ...models.ocr import Line, Ocr, Word
from ..boxes import Box
from . import ink
from .pdf_text import LayerWord
from .turns import Turn

_WIDE_GAP = 1.5  # in heights of a line's ink
_AIR = 0.12  # around a word, in its heights, as OCR leaves
_SAMPLED_FONTS, _SAMPLE_LETTERS, _LEAST_LETTERS = 8, 16, 3
_MOST_UNNAMED = 0.2  # of a font's words; beyond it, its other letters are named by chance
_AGREEMENT = 70  # of 100
_OCR_SCRIPTS = ("LATIN", "CJK", "HIRAGANA", "KATAKANA")

Words = list[LayerWord]


async def read_layer(image: Image.Image, layer: Sequence[LayerWord], ocr: Ocr) -> list[Line]:
    """A font may name the wrong letters, so a few words in each are left for OCR to read too."""
    words = await asyncio.to_thread(_seen, image, layer)
    samples = await asyncio.to_thread(_samples, words)
    sampled = {word for sample in samples for word in sample}
    read = await _read_rest(image, [word for word in words if word not in sampled], ocr)
    if false := {sample[0].font for sample in samples if _is_belied(sample, read)}:
        words = [word for word in words if word.font not in false]
        read = await _read_rest(image, words, ocr)
    return await asyncio.to_thread(lambda: [*map(_line, _runs(words)), *_beyond(read, words)])


async def _read_rest(image: Image.Image, known: Words, ocr: Ocr) -> list[Line]:
    boxes = [word.box for word in known]
    return await ocr.read(await asyncio.to_thread(ink.without, image, boxes) if known else image)


def _seen(image: Image.Image, layer: Sequence[LayerWord]) -> Words:
    """Not those that are hidden, have no letters' names, or share their place with others."""
    page = Box(0, 0, *image.size)
    words = [
        word
        for word in _named(layer)
        if _is_within(word.box, page)
        and ink.has_letters(image, word.box, len(word.text), word.quarters)
    ]
    words.sort(key=lambda word: word.box.y0)
    boxes, doubtful = np.array([word.box for word in words]).reshape(-1, 4), set()
    areas, ends = (boxes[:, 2:] - boxes[:, :2]).prod(1), boxes[:, 1].searchsorted(boxes[:, 3])
    twice = set()
    for at, word in enumerate(words):
        later = slice(at + 1, ends[at])
        sides = np.minimum(boxes[later, 2:], boxes[at, 2:]) - np.maximum(
            boxes[later, :2], boxes[at, :2]
        )
        shared = sides.clip(0).prod(1) / np.maximum(areas[later], areas[at])
        for other in (words[at + 1 + index] for index in np.flatnonzero(shared > 0.25)):
            if other.text == word.text:  # printed twice, to look bold
                twice.add(id(other))
            else:  # one was painted out, and only the pixels say which
                doubtful |= {id(word), id(other)}
    kept = {id(word) for word in words} - doubtful - twice
    return [word for word in layer if id(word) in kept]


def _named(layer: Sequence[LayerWord]) -> Words:
    named = [word for word in layer if _is_named(word.text)]
    good, every = (Counter(word.font for word in words) for words in (named, layer))
    return [word for word in named if good[word.font] >= (1 - _MOST_UNNAMED) * every[word.font]]


def _is_named(text: str) -> bool:
    unnamed = ("Cc", "Co", "Cn")  # controls, private use and unassigned
    return "\ufffd" not in text and all(unicodedata.category(sign) not in unnamed for sign in text)


def _is_within(box: Box, other: Box) -> bool:
    return box.intersection(other).area > box.area / 2


def _runs(words: Words) -> list[Words]:
    """Words that follow each other in the file, and on the page with no wide gap."""
    runs: list[Words] = []
    row = last = Box(0, 0, 0, 0)
    for word in words:
        box = Turn((0, 0), word.quarters).onto(word.box)
        is_level = row.y0 <= box.center[1] <= row.y1 or box.y0 <= row.center[1] <= box.y1
        is_close = -box.intersection(last).width < _WIDE_GAP * max(row.height, box.height)
        if runs and runs[-1][-1].quarters == word.quarters and is_level and is_close:
            runs[-1].append(word)
            row = Box.union([row, box])
        else:
            runs.append([word])
            row = box
        last = box
    return runs


def _line(run: Words) -> Line:
    text = "".join(word.text if word.is_joined else f" {word.text}" for word in run).lstrip()
    words = tuple(Word(word.text, _aired(word)) for word in run)
    return Line(text, words, "text_layer", run[0].quarters)


def _aired(word: LayerWord) -> Box:
    x0, y0, x1, y1 = box = word.box
    air = _AIR * (box.width if word.quarters % 2 else box.height)
    return Box(max(x0 - air, 0), max(y0 - air, 0), x1 + air, y1 + air)


def _samples(words: Words) -> list[Words]:
    """For each of the commonest fonts, the start of its longest run."""
    by_font: dict[int, list[Words]] = defaultdict(list)
    for run in _runs(words):
        for font, part in groupby(run, lambda word: word.font):
            by_font[font].append(list(part))
    samples = []
    for font, _ in Counter(word.font for word in words).most_common(_SAMPLED_FONTS):
        sample: Words = []
        for word in max(by_font[font], key=lambda run: len(_letters(run))):
            if len(_letters(sample)) < _SAMPLE_LETTERS:
                sample.append(word)
        if len(_letters(sample)) >= _LEAST_LETTERS and not _is_foreign(_letters(sample)):
            samples.append(sample)
    return samples


def _letters(words: Sequence[LayerWord | Word]) -> str:
    text = "".join(word.text for word in words if word.text.strip("._"))
    plain = unicodedata.normalize("NFKD", text.casefold())
    return "".join(sign for sign in plain if not unicodedata.combining(sign))


def _is_foreign(text: str) -> bool:
    """Mostly in one script, which OCR can't read and so can't judge."""
    scripts = Counter(unicodedata.name(sign, "?").split()[0] for sign in text if sign.isalpha())
    return any(
        script not in _OCR_SCRIPTS and count > scripts.total() / 2
        for script, count in scripts.items()
    )


def _is_belied(sample: Words, read: Sequence[Line]) -> bool:
    """Where OCR reads nothing, it has nothing better to offer."""
    place = Box.union(word.box for word in sample)
    there = [word for line in read for word in line.words if _is_on(word, place)]
    there.sort(key=lambda word: Turn((0, 0), sample[0].quarters).onto(Box(*word.edges)))
    return bool(there) and fuzz.ratio(_letters(there), _letters(sample)) < _AGREEMENT


def _is_on(word: Word, place: Box) -> bool:
    box = Box(*word.edges)
    return _is_within(box, place) or _is_within(place, box)


def _beyond(read: Sequence[Line], known: Words) -> Iterator[Line]:
    """OCR's lines, cut where they run over words that the layer has."""
    boxes = np.array([_aired(word) for word in known]).reshape(-1, 4)

    def is_new(word: Word) -> bool:
        sides = np.minimum(boxes[:, 2:], word.edges[2:]) - np.maximum(boxes[:, :2], word.edges[:2])
        return bool(sides.clip(0).prod(1).sum() <= 0.4 * Box(*word.edges).area)

    for line in read:
        end = 0
        for is_kept, group in groupby(line.words, is_new):
            words = tuple(group)
            start = line.text.index(words[0].text, end)
            for word in words:
                end = line.text.index(word.text, end) + len(word.text)
            if is_kept:
                yield replace(line, text=line.text[start:end], words=words)
