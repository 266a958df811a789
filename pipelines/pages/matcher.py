"""The paper's visual annotator: the box of the words that align with an answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from rapidfuzz.distance import Levenshtein

from ..boxes import Box
from .spans import Span
from .words import Layout, Token, tokens_of

MAX_ANSWER = 1000  # letters and digits
_LEAST_SIMILARITY = 0.8  # exclusive, so that a word of five letters must be exact
_AS_GOOD = 0.05  # a place whose similarity is this close to the best is a rival
_RUN_ON = 0.9  # the similarity of a date that OCR ran into the time after it
_NEAR = 3  # line heights, within which two places are one region
_NUMBER = re.compile(r"\d+(\.\d+)?")
_LOOK_ALIKES = str.maketrans("oil", "011")
_VERDICTS = ("yes", "no")
FUNCTION_WORDS = frozenset(
    tokens_of(
        "a an and are as at be by did do does for from has have how in is it its of on or that "
        "the there these this to was were what when where which who whose why with you"
    )
)

Why = Literal["no_text", "not_found", "ambiguous", "not_quoted", "too_long"]


@dataclass(frozen=True)
class Miss:
    why: Why
    detail: str


@dataclass(frozen=True)
class _Place:
    tokens: tuple[Token, ...]
    similarity: float

    @property
    def box(self) -> Box:
        return Box.union(token.box for token in self.tokens)

    def is_near(self, other: "_Place") -> bool:
        shared = self.box.intersection(other.box)  # its sides are the gaps, negated
        return -min(shared.width, shared.height) <= _NEAR * self.tokens[0].box.height


def box_of_answer(layout: Layout, question: str, answers: Sequence[str]) -> Box | Miss:
    """By the first of the answers that is in the text."""
    if not layout.tokens:
        return Miss("no_text", "OCR found no text in the image.")
    for index, answer in enumerate(dict.fromkeys(answers)):
        wanted = tokens_of(answer)
        if miss := _unfit(wanted):
            if index == 0:
                return miss
        elif places := _places(layout, wanted) or _amounts(layout, wanted):
            return _chosen(layout, places, question, wanted)
    return Miss("not_found", "No text in the image is close enough to the answer.")


def aligned(layout: Layout, wanted: list[str], least: float | None = None) -> list[Span]:
    """Where the page prints these tokens. With a `least` similarity, figures may be misread too."""
    if _unfit(wanted):
        return []
    places = _places(layout, wanted, least) + _amounts(layout, wanted)
    return list(dict.fromkeys(Span.of(place.tokens) for place in places))


def _unfit(wanted: list[str]) -> Miss | None:
    if not wanted or "".join(wanted) in _VERDICTS:
        return Miss("not_quoted", "Such an answer is not read off the image.")
    if sum(map(len, wanted)) > MAX_ANSWER:
        return Miss("too_long", f"The answer has over {MAX_ANSWER:,} letters and digits.")
    return None


def _places(layout: Layout, wanted: list[str], least: float | None = None) -> list[_Place]:
    """The best places, none of which overlap. Spaces don't count: OCR loses and adds them."""
    found = sorted(
        _alignments(layout, wanted, least), key=lambda one: (-one.similarity, one.box.area)
    )
    places: list[_Place] = []
    taken: set[Token] = set()
    for place in found:
        if taken.isdisjoint(place.tokens) and place.similarity >= found[0].similarity - _AS_GOOD:
            places.append(place)
            taken.update(place.tokens)
    return places


def _alignments(layout: Layout, wanted: list[str], least: float | None) -> Iterator[_Place]:
    target = "".join(wanted)
    if len(target) < 5 and len(wanted) == 1:  # or "1" beside "2" would be 12
        yield from (_Place((token,), 1) for token in layout.tokens if token.text == target)
        return
    # One wrong digit makes another amount or date, where one wrong letter is a misreading.
    is_figure = 2 * sum(map(str.isdigit, target)) >= len(target)
    is_exact, least = is_figure and least is None, least or _LEAST_SIMILARITY
    target = target.translate(_LOOK_ALIKES)
    for passage in layout.passages():
        text, tokens = "", []
        for token in passage:
            if text == target:
                break
            text += token.text.translate(_LOOK_ALIKES)
            tokens.append(token)
            if is_figure and len(wanted) > 2 and text[:-1].startswith(target):
                yield _Place(tuple(tokens), _RUN_ON)
                break
            if len(text) * least > len(target):
                break
            similarity = Levenshtein.normalized_similarity(text, target, score_cutoff=least)
            if similarity == 1 or (similarity > least and not is_exact):
                yield _Place(tuple(tokens), similarity)


def _amounts(layout: Layout, wanted: list[str]) -> list[_Place]:
    """The same amount, spelled otherwise: 9.5 or USD 9.50 where the image has 9.50 alone."""
    numbers = [token for token in wanted if _NUMBER.fullmatch(token)]
    unit = "".join(token for token in wanted if token not in numbers)
    if len(numbers) != 1 or len(unit) > 3 or (unit and "." not in numbers[0]):
        return []
    return [
        _Place((token,), 1)
        for token in layout.tokens
        if _NUMBER.fullmatch(token.text) and Decimal(token.text) == Decimal(numbers[0])
    ]


def _chosen(layout: Layout, places: list[_Place], question: str, wanted: list[str]) -> Box | Miss:
    """The place whose label the question names best, with its neighbours that it names too."""
    is_slight = len("".join(wanted)) == 1 and len(layout.tokens) > 10  # it may be there by chance
    if not is_slight and all(places[0].is_near(place) for place in places):
        return Box.union(place.box for place in places)
    cues = set(tokens_of(question)) - FUNCTION_WORDS - set(wanted)
    support = {place: _support(layout, place, cues) for place in places}
    best = max(places, key=lambda place: support[place])
    if support[best]:
        return Box.union(place.box for place in places if support[place] and best.is_near(place))
    where = f"in {len(places)} places" if len(places) > 1 else "one character among much text"
    return Miss("ambiguous", f"The answer is {where}, with none of the question's words.")


def _support(layout: Layout, place: _Place, cues: set[str]) -> float:
    """How well the question names the place's label: the words in its row, or else above it."""
    run = place.tokens[0].run
    for weight, tokens in ((1, layout.beside(run)), (0.25, layout.above(run))):
        label = {token.text for token in tokens if token not in place.tokens}
        label = {word for word in label if word.isalpha() or word in cues}
        if named := sum(any(is_like(word, cue) for cue in cues) for word in label):
            return weight * named / len(label)
    return 0


def is_like(word: str, cue: str) -> bool:
    """OCR may have run a label's words together."""
    is_part = len(cue) >= 4 and cue in word
    return is_part or Levenshtein.normalized_similarity(word, cue) >= _LEAST_SIMILARITY
