"""Names and other words that earlier answers had, for when OCR nearly reads one again."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import Hamming, Levenshtein

from ...pages.spans import Span
from ...pages.words import tokens_of

_WORD = re.compile(r"\w{3,}")
_SURE = 0.9  # of OCR, about a word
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
        words = Counter(
            word for each in self._known.values() for word in _WORD.findall(each.lower())
        )
        self._words = [word for word, _ in words.most_common() if word.isalpha()]

    def of(self, text: str) -> str | None:
        """The answer that it is, or is a misreading of. Another digit makes another answer."""
        if (own := letters(text)) in self._known or len(own) < _SHORTEST:
            return self._known.get(own)
        near = process.extract(
            own, list(self._known), scorer=Levenshtein.normalized_similarity, score_cutoff=_ALIKE
        )
        return next((self._known[k] for k, _, _ in near if _is_misreading(own, k)), None)

    def mended(self, span: Span) -> str:
        """With each word that OCR doubted as the known answers spell it, if they nearly have it."""
        doubted = {
            word[0]
            for run, start, end in span.pieces
            for word in _WORD.finditer(run.text, start, end)
            if min(run.sureness_of(*word.span()), default=1) < _SURE
        }
        return _WORD.sub(lambda w: self._nearest(w[0]) if w[0] in doubted else w[0], span.text)

    def _nearest(self, word: str) -> str:
        near = process.extractOne(
            word.lower(), self._words, scorer=Hamming.distance, score_cutoff=1
        )
        if not near or not near[1] or not is_wordy(word):
            return word
        return (
            near[0].upper() if word.isupper() else near[0].title() if word[0].isupper() else near[0]
        )


def _is_misreading(read: str, known: str) -> bool:
    """A letter for a letter or a digit, here and there. Whole words more or fewer are not."""
    changes = (each for each in Levenshtein.opcodes(read, known) if each.tag != "equal")
    pairs = [(read[c.src_start : c.src_end], known[c.dest_start : c.dest_end]) for c in changes]
    return not any((a + b).isdigit() or max(len(a), len(b)) > 2 for a, b in pairs)
