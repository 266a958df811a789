"""Names and other words that earlier answers had, for when OCR nearly reads one again."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Hamming, Levenshtein

from ...pages.spans import Span
from ...pages.words import tokens_of

_WORD = re.compile(r"\w{3,}")
_SURE = 0.9  # of OCR, about a word
_ALIKE = 0.85
_LOOKALIKES = "0ocdq", "1ilt", "jt", "38b", "5s", "6g", "2z", "hmn", "uv", "ef"  # in either case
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
        own = [_WORD.findall(each.lower()) for each in self._known.values()]
        words = Counter(word for each in own for word in each)
        self._words = [word for word, _ in words.most_common() if word.isalpha()]
        self._pairs = {pair for each in own for pair in pairwise(each)}

    def of(self, text: str) -> str | None:
        """The answer that it is, or is a misreading of. Another digit makes another answer."""
        if (own := letters(text)) in self._known or len(own) < _SHORTEST:
            return self._known.get(own)
        near = process.extract(
            own, list(self._known), scorer=Levenshtein.normalized_similarity, score_cutoff=_ALIKE
        )
        return next((self._known[k] for k, _, _ in near if _is_misreading(own, k)), None)

    def mended(self, span: Span) -> str:
        """With a word as the known answers spell it, if they have it but for a letter.

        OCR must have doubted it. Or else the letters look alike, and its neighbour is known too.
        """
        doubted = {
            word[0]
            for run, start, end in span.pieces
            for word in _WORD.finditer(run.text, start, end)
            if min(run.sureness_of(*word.span()), default=1) < _SURE
        }
        words = ["", *_WORD.findall(span.text.lower()), ""]
        beside = zip(words, words[2:], strict=False)
        return _WORD.sub(lambda w: self._nearest(w[0], w[0] in doubted, *next(beside)), span.text)

    def _nearest(self, word: str, is_doubted: bool, before: str, after: str) -> str:
        if (read := word.lower()) in self._words or not is_wordy(word):
            return word
        for known in (each for each in self._words if Hamming.distance(read, each) == 1):
            is_beside = self._pairs & {(before, known), (known, after)}
            if is_doubted or (is_beside and _look_alike(read, known)):
                return (
                    known.upper() if word.isupper() else known.title() if word.istitle() else known
                )
        return word


def _look_alike(read: str, known: str) -> bool:
    pairs = zip(read, known, strict=False)
    return any(a != b and a in each and b in each for a, b in pairs for each in _LOOKALIKES)


def _is_misreading(read: str, known: str) -> bool:
    """A letter for a letter or a digit, here and there. Whole words more or fewer are not."""
    changes = (each for each in Levenshtein.opcodes(read, known) if each.tag != "equal")
    pairs = [(read[c.src_start : c.src_end], known[c.dest_start : c.dest_end]) for c in changes]
    return not any((a + b).isdigit() or max(len(a), len(b)) > 2 for a, b in pairs)
