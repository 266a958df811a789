"""Names and other words that earlier answers had, for when OCR nearly reads one again."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ...pages.spans import Span
from ...pages.words import tokens_of

_CONTEXT, _DISCOUNT = 5, 0.75  # letters that foretell the next, and what a count gives up to others
_ALPHABET, _USUAL = 27, 0.15  # the second is the chance of a letter that is no surprise
_WEIGHT = 0.3  # of known answers' letters against OCR
_WORD = re.compile(r"[^\W\d_]{3,}")
_READINGS = 16  # that are followed
_ALIKE = 0.85
_SHORTEST = 8  # letters and digits. In fewer, one other letter is as likely another word.


@lru_cache(4096)
def letters(text: str) -> str:
    return "".join(tokens_of(text)).replace(".", "")


def is_wordy(text: str) -> bool:
    return 2 * sum(map(str.isalpha, own := letters(text))) > len(own)


class Spellings:
    def __init__(self, answers: Iterable[str]) -> None:
        commonest_last = reversed(Counter(answers).most_common())
        self._known = {letters(answer): answer for answer, _ in commonest_last}
        own = (set(_WORD.findall(each.lower())) for each in self._known.values())
        self._words = Counter(word for words in own for word in words)
        self._following = defaultdict[str, Counter[str]](Counter)
        for known in map(_signs, self._known.values()):
            for at, letter in enumerate(known):
                for start in range(max(at - _CONTEXT, 0), at + 1):
                    self._following[known[start:at]][letter] += 1

    def of(self, text: str) -> str | None:
        """The answer that it is, or is a misreading of. Another digit makes another answer."""
        if (own := letters(text)) in self._known or len(own) < _SHORTEST:
            return self._known.get(own)
        near = process.extract(
            own, list(self._known), scorer=Levenshtein.normalized_similarity, score_cutoff=_ALIKE
        )
        return next((self._known[k] for k, _, _ in near if _is_misreading(own, k)), None)

    def mended(self, span: Span) -> str:
        """With OCR's second choices of letters, where known answers make up for their odds."""
        if not (is_wordy(span.text) and any(run.rivals_of(*at) for run, *at in span.pieces)):
            return span.text
        readings = {"": 0.0}
        for choices in _choices(span):
            longer = [
                (text + sign, belief + math.log(odds) + self._support(text, sign))
                for text, belief in readings.items()
                for sign, odds in choices
            ]
            readings = dict(sorted(longer, key=itemgetter(1))[-_READINGS:])
        best = max(readings, key=readings.__getitem__)
        return span.text if _signs(best) == _signs(span.text) else " ".join(best.split())

    def _support(self, before: str, sign: str) -> float:
        """For the next sign, and a common word that it ends. Letters alone soon forget a slip."""
        support = _WEIGHT * self._usualness(before, sign)
        if sign and not sign.isalpha() and before[-1:].isalpha():
            word = re.split(r"[\W\d_]", before)[-1].lower()
            support += math.log(self._words[word] or 1)
        return support

    def _usualness(self, before: str, sign: str) -> float:
        """The log-odds that it comes next, against a usual letter's. A mark is as good as any."""
        if not (letter := _signs(sign)):
            return 0
        before, chance = _signs(before[-3 * _CONTEXT :])[-_CONTEXT:], 1 / _ALPHABET
        for start in range(len(before), -1, -1):
            if seen := self._following.get(before[start:]):
                own = max(seen[letter] - _DISCOUNT, 0)
                chance = (own + _DISCOUNT * len(seen) * chance) / seen.total()
        return math.log(chance / _USUAL)


def _signs(text: str) -> str:
    """Digits are all one, since a known answer's say nothing of another's."""
    return re.sub(r"\d", "9", "".join(filter(str.isalnum, text.lower())))


def _choices(span: Span) -> Iterator[list[tuple[str, float]]]:
    """What may stand in each gap and for each character, with its odds.

    A digit may only change places with a letter, and only where no other digit is beside it.
    """
    for piece in span.pieces:
        text, others = piece.text, defaultdict[tuple[int, int], list[tuple[str, float]]](list)
        for start, end, sign, odds in piece.run.rivals_of(piece.start, piece.end):
            pair, beside = (text[start:end], sign), text[:start][-1:] + text[end:][:1]
            is_lone = any(map(str.isalpha, pair)) and not any(map(str.isdigit, beside))
            if is_lone or not any(map(str.isdigit, [*pair, *beside])):
                others[start, end].append((sign, odds))
        for at, sign in enumerate(f"{text} "):
            if (at, at) in others:
                yield [*others[at, at], ("", 1)]
            yield [*others[at, at + 1], (sign, 1)]


def _is_misreading(read: str, known: str) -> bool:
    """A letter for a letter or a digit, here and there. Whole words more or fewer are not."""
    changes = (each for each in Levenshtein.opcodes(read, known) if each.tag != "equal")
    pairs = [(read[c.src_start : c.src_end], known[c.dest_start : c.dest_end]) for c in changes]
    return not any((a + b).isdigit() or max(len(a), len(b)) > 2 for a, b in pairs)
