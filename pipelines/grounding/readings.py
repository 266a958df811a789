"""A model's answer as one reading of the page, and how a span of the page compares with it."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Literal, Self

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ...models.engine import Completion
from ..pages.matcher import FUNCTION_WORDS
from ..pages.words import tokens_of

# What a span is to a reading: the same, a misreading of it, a part of it, or more than it.
Relation = Literal["same", "near", "part", "more"]

NEAR = 0.7  # the similarity of a misreading
_REFUSAL = re.compile(
    r"^(?:none|n/a|unknown|unanswerable)$|^there is no\b"
    r"|\bnot (?:found|given|shown|stated|specified|provided|mentioned|listed|available|visible)\b",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r'The (.{1,80}?) (?:is|are|was|were):? (?!no\b|not\b|never\b)"?(.+?)\.?"?')
_WITHIN = 85  # percent, for words inside other words
_UNKNOWN = 0.5  # how sure an engine is taken to be that gives no probabilities


@dataclass(frozen=True)
class Said:
    text: str
    sureness: float = _UNKNOWN  # the probability of its least likely token

    @classmethod
    def of(cls, completion: Completion) -> Self:
        logprobs = [token.logprob for token in completion.tokens if tokens_of(token.text)]
        sureness = math.exp(min(logprobs)) if logprobs else _UNKNOWN
        return cls(completion.text.strip().removesuffix("."), sureness)

    def bare(self, question: str) -> Self:
        """Without the question's own words, as in "The fee is 12.50"."""
        match = _SENTENCE.fullmatch(self.text)
        is_restated = match and FUNCTION_WORDS.union(tokens_of(question)) >= {*tokens_of(match[1])}
        return replace(self, text=match[2]) if match and is_restated else self

    @property
    def has_probabilities(self) -> bool:
        return self.sureness not in (0, _UNKNOWN)

    @property
    def is_refusal(self) -> bool:
        return bool(_REFUSAL.search(self.text))

    @cached_property
    def words(self) -> list[str]:
        return tokens_of(self.text)

    @property
    def signs(self) -> dict[str, float]:
        """What tells whether it is right, where no page vouches for it."""
        return {"bias": 1, "sureness": self.sureness}

    def relation(self, words: list[str]) -> Relation | None:
        """Spaces don't count, since OCR loses and adds them."""
        own, other = "".join(self.words), "".join(words)
        if not own or not other:
            return None
        if own == other or (
            number_in(words) is not None and number_in(words) == number_in(self.words)
        ):
            return "same"
        if _is_within(words, self.words):
            return "part"
        if _is_within(self.words, words):
            return "more"
        is_near = Levenshtein.normalized_similarity(own, other, score_cutoff=NEAR)
        return "near" if is_near and len(other) >= 4 else None


def is_figure(text: str) -> bool:
    return 2 * sum(map(str.isalpha, text)) < len(text)


def number_in(words: list[str]) -> Decimal | None:
    """If that is all that they are."""
    try:
        return Decimal(words[0]) if len(words) == 1 and words[0][0].isdigit() else None
    except InvalidOperation:
        return None


def _is_within(part: list[str], whole: list[str]) -> bool:
    short, long = "".join(part), "".join(whole)
    if len(short) >= len(long):
        return False
    if f" {' '.join(part)} " in f" {' '.join(whole)} ":
        return len(short) > 2 or len(whole) <= 2
    if is_figure(short):  # 2.60 is no part of 12.60
        return len(part) > 2 and long.startswith(short)
    is_shorter = 8 <= len(short) <= len(long) - 4
    return is_shorter and bool(fuzz.partial_ratio(short, long, score_cutoff=_WITHIN))
