"""A thing is found by a detector, and a button or a label by its text."""

from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from ....models.errors import InputError
from ...boxes import Box
from ...events import Notice
from ...pages.words import Layout, tokens_of
from ..run import Run
from .base import ABSENT, Found, Locator, Query, Traits
from .phrases import content_words, label_in, name_in, thing_asked_about, which_of

_LEAST_SIMILARITY = 0.8  # exclusive, so that a word of five letters must be exact
_AS_GOOD = 0.9  # of the best label's score: a line that says more than that one is no match
_CLEAR = 0.5  # of the best score: a fainter match is not picked for its side or its size
_PAGE_LINES = 8  # with fewer, an image is a photo with a sign in it


async def _find(run: Run, query: Query) -> list[Found] | Notice:
    words = query.conversation.question
    named = name_in(words) if query.is_expression else thing_asked_about(words)
    name, which = which_of(named or content_words(words))
    if not (matches := await _matches(run, query, name)):
        return Notice(ABSENT, f"Nothing in the image matches {name or words[:200]!r}.")
    best = matches[0].score or 1
    matches = [replace(each, weight=(each.score or 0) / best) for each in matches]
    if which:
        clear = (each for each in matches if each.weight >= _CLEAR)
        return [replace(min(clear, key=lambda each: which(each.box)), weight=1.0)]
    return matches


async def _matches(run: Run, query: Query, name: str) -> list[Found]:
    layout = query.layout
    if not tokens_of(name):
        return []
    if label := label_in(name):
        # "The red button" may describe one. A detector would take any button for "Print".
        is_quoted = layout.runs and (not label.islower() or f"{label} " not in f"{name} ")
        if (found := labelled(layout, label)) or is_quoted:
            return found
    if run.aids.detector is None:
        raise InputError("There is no detector here.", param="locator")
    detector = await run.aids.detector()
    detections = await detector.detect(query.conversation.pictures[0].image, name)
    if detections or len(layout.runs) < _PAGE_LINES:
        return [Found(Box(*each.edges), score=each.score, source="detector") for each in detections]
    return [each for each in labelled(layout, name) if (each.score or 0) >= _CLEAR]


def labelled(layout: Layout, label: str) -> list[Found]:
    found = sorted(_lines_with(layout, tokens_of(label)), key=lambda each: -(each.score or 0))
    return [each for each in found if (each.score or 0) >= _AS_GOOD * (found[0].score or 0)]


def _lines_with(layout: Layout, wanted: list[str]) -> Iterator[Found]:
    """Scored by how much of a line's words they are. Spaces don't count: OCR loses them."""
    target = "".join(wanted)
    for line in layout.runs:
        texts = [token.text for token in line.tokens]
        similarity, start, end = max(
            (Levenshtein.normalized_similarity("".join(texts[start:end]), target), start, end)
            for start in range(len(texts))
            for end in range(start + 1, min(start + len(wanted) + 1, len(texts)) + 1)
        )
        is_exact_enough = target.isalpha() or similarity == 1  # "Step 10" is not "Step 11"
        if similarity > _LEAST_SIMILARITY and is_exact_enough:
            rest = sum(len(text) for text in texts[:start] + texts[end:] if text.isalpha())
            box = Box.union(token.box for token in line.tokens[start:end])
            score = similarity * len(target) / (len(target) + rest)
            yield Found(box, score=score, source=line.source)


DETECT = Locator(
    "detect", "A detector finds the thing that is named", _find, Traits(needs_words=True)
)
