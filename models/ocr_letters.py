"""A line's characters, and their runners-up, from the recogniser's chances at each step."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_LEAST_ODDS = 0.003
_LOOK_ALIKES = {"0": "Oo", "1": "Iil"}
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_IN_WORD, _AT_EDGE = 0.05, 0.15  # the odds from which a letter beats a digit. "Gate1" is usual.
_REPLACED = 0.1  # those that the digit keeps


class Rival(NamedTuple):
    """What OCR nearly read in place of one character, or between two."""

    start: int
    end: int
    text: str  # one character, or none
    odds: float  # against what it did read

    def moved(self, by: int) -> "Rival":
        return self._replace(start=self.start + by, end=self.end + by)


class Letters(NamedTuple):
    text: str
    scores: Sequence[float]  # of each character
    centres: Sequence[float]  # of each but spaces, as a share of the line's length
    rivals: Sequence[Rival]

    @property
    def score(self) -> float:
        return sum(self.scores) / (len(self.scores) or 1)


def letters_in(chances: np.ndarray, alphabet: Sequence[str], length: float) -> Letters:
    """`chances` are [steps, alphabet], and the line is `length` steps long.

    The alphabet's first is no character. Any other counts once, for however many steps it lasts.
    """
    best = chances.argmax(1)
    tops = chances[np.arange(len(best)), best]
    is_new = (best > 0) & (np.diff(best, prepend=0) != 0)
    signs, ends, rivals = list[int](best.tolist()), is_new.cumsum().tolist(), []
    for step in _where((is_new | (best == 0)) & (tops < 1 - _LEAST_ODDS)):
        own, start = signs[step], ends[step] - int(is_new[step])
        end = start if own in signs[step + 1 : step + 2] else ends[step]  # it would still come
        beside = {*signs[max(step - 1, 0) : step + 2]} - {0}  # they would only last longer
        for other in _where(chances[step] >= _LEAST_ODDS * tops[step]):
            is_letter = alphabet[other].isalnum() or (end > start and alphabet[own].isalnum())
            if is_letter and other not in beside:
                odds = round(float(chances[step, other] / tops[step]), 4)
                rivals.append(Rival(start, end, alphabet[other], odds))
    read = {step: alphabet[signs[step]] for step in _where(is_new)}
    centres = [(step + 0.5) / length for step, each in read.items() if each.strip()]
    return Letters("".join(read.values()), tops[is_new].tolist(), centres, rivals)


def spelled(letters: Letters) -> Letters:
    """A word's only digit yields to the letter that was nearly read, which stays as doubtful."""
    text, scores, rivals = list(letters.text), list(letters.scores), list(letters.rivals)
    for word in _WORD.finditer(letters.text):
        digits = [at for at in range(*word.span()) if text[at].isdigit()]
        if len(digits) != 1 or len(word[0]) < 4:
            continue
        [at], least = digits, _AT_EDGE if "1" in (word[0][0], word[0][-1]) else _IN_WORD
        alike = [(at, at + 1, letter) for letter in _LOOK_ALIKES.get(text[at], "")]
        best = max((r for r in rivals if r[:3] in alike), key=lambda r: r.odds, default=None)
        if best and best.odds >= least and _has_vowels(word[0].replace(text[at], best.text)):
            rivals[rivals.index(best)] = best._replace(text=text[at], odds=_REPLACED)
            text[at], scores[at] = best.text, scores[at] * best.odds
    return letters._replace(text="".join(text), scores=scores, rivals=rivals)


def _has_vowels(word: str) -> bool:
    """As many as a word has, and a code seldom."""
    return 4 * sum(letter in "aeiouy" for letter in word.lower()) >= len(word)


def _where(holds: np.ndarray) -> list[int]:
    return np.flatnonzero(holds).tolist()
