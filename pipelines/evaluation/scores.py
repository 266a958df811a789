"""Scores of a reply against its true answers, from 0 to 1, that need no model."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

ANLS_THRESHOLD = 0.5
VQA_QUORUM = 3  # an answer that this many people gave is right
RELAXED_TOLERANCE = 0.05

_NUMERALS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DIGITS = {word: str(number) for number, word in enumerate(_NUMERALS)} | {"none": "0"}
_ARTICLES = {"a", "an", "the"}
_JOINERS = re.compile(r"['’]|(?<=\d),(?=\d)|\.(?!\d)")
_SEPARATORS = re.compile(r"""[;/\[\]"{}()=+\\_\-><@`,?!]""")
_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(?<=\d)%?")


def anls(reply: str, answers: Sequence[str]) -> float:
    """One less the edit distance over the longer length. Half wrong or worse is 0."""
    distance = min(Levenshtein.normalized_distance(_plain(reply), _plain(a)) for a in answers)
    return 1 - distance if distance < ANLS_THRESHOLD else 0.0


def contains(reply: str, answers: Sequence[str]) -> float:
    """A truth's closing full stop doesn't count, since a brief reply loses its own."""
    truths = (_phrase(answer) or _plain(answer) for answer in answers)
    return float(any(truth in _plain(reply).casefold() for truth in truths))


def exact(reply: str, answers: Sequence[str]) -> float:
    """Equal but for letter case, spaces and punctuation."""
    return float(_bare(reply) in map(_bare, answers))


def exact_match(reply: str, answers: Sequence[str]) -> float:
    return float(_phrase(reply) in map(_phrase, answers))


def relaxed_accuracy(reply: str, answers: Sequence[str]) -> float:
    """ChartQA's: an exact match, or a number within 5% of the true one."""
    if (number := _number(reply)) is not None:
        for truth in map(_number, answers):
            if truth is not None and abs(number - truth) <= RELAXED_TOLERANCE * abs(truth):
                return 1.0
    return exact_match(reply, answers)


def vqa_accuracy(reply: str, answers: Sequence[str]) -> float | None:
    """Agreement with several people's answers, averaged over leaving each of them out."""
    if len(answers) < 2:
        return None
    agrees = [_vqa_words(answer) == _vqa_words(reply) for answer in answers]
    quorum = min(VQA_QUORUM, len(answers) - 1)
    return sum(min((sum(agrees) - left_out) / quorum, 1) for left_out in agrees) / len(answers)


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _phrase(text: str) -> str:
    return _plain(text).casefold().removesuffix(".").rstrip()


def _bare(text: str) -> str:
    """Its letters, their marks and its digits. Without any, such as "%", it stays whole."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if unicodedata.category(c)[0] in "LMN") or _plain(text)


def _number(text: str) -> float | None:
    if not _NUMBER.fullmatch(text := _phrase(text)):
        return None
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


def _vqa_words(text: str) -> list[str]:
    words = _SEPARATORS.sub(" ", _JOINERS.sub("", text.lower())).split()
    return [_DIGITS.get(word, word) for word in words if word not in _ARTICLES]
