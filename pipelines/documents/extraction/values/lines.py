"""All the values that one line prints."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from .dates import Dated, dates_in
from .figures import Figure, figures_in
from .spelling import FIXED_SPACE, UNSEEN, plain
from .times import Timed, times_in

Stretch = tuple[int, int]

_EMAIL = regex.compile(r"(?<![\w.+%'-])\w[\w.+%'-]{0,63}@(?:[\w-]{1,63}\.){1,8}\p{L}{2,24}")
_URI = regex.compile(
    r"""(?<![\w@.-])(?:(?i:[a-z]{2,8}://|www\.)[^\s<>"]*[\w/=]"""
    r"|[a-z][a-z\d-]{2,62}(?:\.[a-z\d-]{1,63}){0,4}\.(?:com|org|net|gov|edu|info|[a-z]{2})"
    r"""(?![\w@-]|\.\w|[\w.+-]{0,64}@)(?:/[^\s<>"]*[\w/=])?)"""
)
# Digits in groups that are no numbers: a telephone's, an account's or a card's.
_DIALLED = regex.compile(
    r"""
    (?<![\w.,]) (?!(?:19|20)\d\d-(?:19|20)\d\d\b)  # nor a span of years
    (?: (?: \+\d{1,3}(?:[ .-]?\(\d{1,4}\))? | \(\d{2,5}\) | 0\d{1,4}(?=[ /-]) | \d{2,4}-\d{2,4} )
        (?: (?:[ -]|\ ?[/-]\ ?)?\d{1,10}+(?![.,]\d) ){1,6}
      | \+\d{1,3}(?:\.\d{1,4}){3,5}
      | [A-Z]{2}\d\d(?:\ [A-Z\d]{4}){2,7}(?:\ \d{1,3}(?![.,]?\d))?
      | \d{4}(?:\ \d{4}){3}(?![.,]?\d)
    )""",
    regex.VERBOSE,
)
_FEWEST_DIALLED = 8
_BLOT = "\ufffc"


@dataclass(frozen=True)
class Line:
    """Its values' places count the characters of `text`. `printed` gives those of `original`."""

    original: str

    @cached_property
    def text(self) -> str:
        return plain(self.original).replace(FIXED_SPACE, " ")

    @cached_property
    def dates(self) -> list[Dated]:
        return dates_in(self.text) if self._has_digits else []

    @cached_property
    def times(self) -> list[Timed]:
        return list(times_in(self.text)) if self._has_digits else []

    @cached_property
    def emails(self) -> list[Stretch]:
        return [match.span() for match in _EMAIL.finditer(self.text)] if "@" in self.text else []

    @cached_property
    def uris(self) -> list[Stretch]:
        return [match.span() for match in _URI.finditer(self.text)]

    @cached_property
    def figures(self) -> list[Figure]:
        if not self._has_digits:
            return []
        rest = list(plain(self.original))
        moments = [(each.start, each.end) for each in (*self.dates, *self.times)]
        for start, end in (*moments, *self.emails, *self.uris):
            rest[start:end] = _BLOT * (end - start)
        for match in _DIALLED.finditer("".join(rest).replace(FIXED_SPACE, " ")):
            if sum(map(str.isdigit, match[0])) >= _FEWEST_DIALLED:
                rest[match.start() : match.end()] = _BLOT * len(match[0])
        return figures_in("".join(rest))

    def printed(self, start: int, end: int) -> Stretch:
        return self._kept[start], self._kept[end - 1] + 1

    @cached_property
    def _kept(self) -> range | list[int]:
        if len(self.text) == len(self.original):
            return range(len(self.text))
        return [index for index, each in enumerate(self.original) if each not in UNSEEN]

    @cached_property
    def _has_digits(self) -> bool:
        return any(map(str.isdigit, self.text))


_remembered = lru_cache(maxsize=4096)(Line)


def line_of(text: str) -> Line:
    """A line is searched once for each field, so a short one's values are kept."""
    return _remembered(text) if len(text) <= 300 else Line(text)
