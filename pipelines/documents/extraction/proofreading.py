"""OCR alone doesn't vouch for letters. The model reads them again, from close-ups of the page."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TypeVar

from PIL import Image

from ....models.engine import Capability, Decoding, Message, Picture
from ....models.errors import InputError
from ...boxes import Box
from ...grounding import Evidence
from ...pages.turns import Turn
from ...pages.words import tokens_of
from .dossier import Dossier
from .results import Field

Key = TypeVar("Key")

COPY = "Copy the text in the image, line by line."
_STRIPS = 6  # in one picture, which costs as much as one strip would
_WIDTH, _HEIGHT, _GAP = 512, 40, 24  # pixels: the most for a strip, and between two
_DOUBT = 0.7  # what is left of a value's chance if the model reads it otherwise. It is not fitted.


async def proofread(fields: Mapping[Key, Field], dossier: Dossier) -> dict[Key, Field]:
    """The fields that lose their `verified`, as they then are."""
    doubtful = {key: field for key, field in fields.items() if _rests_on_ocr(field)}
    entries = sorted({e: None for f in doubtful.values() for e in f.evidence}, key=lambda e: e.page)
    borne_out: set[Evidence] = set()
    for start in range(0, len(entries) * dossier.run.model.can(Capability.IMAGES), _STRIPS):
        borne_out |= await _borne_out(entries[start : start + _STRIPS], dossier)
    return {
        key: replace(field, status="unverified", confidence=field.confidence * _DOUBT)
        for key, field in doubtful.items()
        if not borne_out.issuperset(field.evidence)
    }


def _rests_on_ocr(field: Field) -> bool:
    is_read = any(each.source == "ocr" for each in field.evidence)
    has_letters = isinstance(field.value, str) and any(map(str.isalpha, field.value))
    return field.status == "verified" and is_read and has_letters


async def _borne_out(entries: Sequence[Evidence], dossier: Dossier) -> set[Evidence]:
    strips = []
    for number in dict.fromkeys(each.page for each in entries):
        page, turn = await dossier.document.page(number), (await dossier.read(number)).turn
        strips += [_strip(page.image, each.box, turn) for each in entries if each.page == number]
    picture = Picture(await asyncio.to_thread(_stacked, strips))
    decoding = Decoding(16 + sum(len(each.text or "") for each in entries))
    try:
        reply = await dossier.run.first_pass([Message.user(picture, COPY)], decoding)
    except InputError:  # an engine that refuses the prompt bears nothing out
        return set()
    return {each for each in entries if _has_whole(reply.text, each.text or "")}


def _has_whole(copy: str, text: str) -> bool:
    """OCR loses spaces, so those don't count. A word's lost first or last letter does."""
    words, own = tokens_of(copy), "".join(tokens_of(text))
    letters, edges = "".join(words), {0, *accumulate(map(len, words))}
    return any(letters.startswith(own, at) and at + len(own) in edges for at in edges)


def _strip(image: Image.Image, box: Box, turn: Turn) -> Image.Image:
    air = min(box.width, box.height) / 6
    around = Box.around(*box.center, box.width + 2 * air, box.height + 2 * air)
    return turn.strip(image, around)


def _stacked(strips: Sequence[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (_WIDTH, _WIDTH), "white")
    for row, strip in enumerate(strips):
        scale = min((_WIDTH - _GAP) / strip.width, _HEIGHT / strip.height)
        size = max(round(strip.width * scale), 1), max(round(strip.height * scale), 1)
        sheet.paste(strip.resize(size), (_GAP // 2, _GAP + row * (_HEIGHT + _GAP)))
    return sheet
