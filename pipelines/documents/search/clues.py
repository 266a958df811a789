"""The pages that a question names: "on page 14", "the last page", "the cover"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

MOST_NAMED = 20  # pages of a range
_LONGEST = 2000  # characters of a question that are looked at

_PAGE = (
    r"(?:pages?|slides?|seiten?|folie|p[aá]gina[s']?|pagine|stron[aiey]e?|stran[aěy]|sidan?"
    r"|sayfa|halaman|trang|страниц\w|сторін\w+|σελίδα|(?:ال)?صفحة|עמוד|पृष्ठ|पेज)"
)
_ON = r"(?:(?:auf|sur|à|en|nella|alla|na|op|på|на)\s+)?(?:(?:der|la|de|l')\s*)?"
_ORDINALS = {
    "first|front|title|erste[nr]?|première|prime(?:i?ra)|prima|eerste|перв\\w+": 1,
    "second|zweite[nr]?|deuxième|segunda|seconda|tweede|втор\\w+": 2,
    "third|dritte[nr]?|troisième|tercei?ra|terza|derde|треть\\w+": 3,
    "fourth": 4,
    "fifth": 5,
    "(?:second|next)[ -](?:to[ -])?last|penultimate|vorletzte[nr]?|avant-dernière|pen[uú]ltima": -2,
    "last|final|back|letzte[nr]?|dernière|[uú]ltima|laatste|последн\\w+": -1,
}
_LIST = r"\d{1,5}(?:\s*(?:[-\u2013,&]|and|to|und|bis|et|à|y)\s*\d{1,5}(?![.,]?\d))*"
_CLUE = re.compile(
    rf"""(?<!\w)(?:the\s+)?(?P<on>{_ON})(?:
        (?:{_PAGE}|pp?\.|pg\.?)\s*(?:no\.|number|nr\.|\#)?\s*(?P<numbers>{_LIST})
            (?:\s+(?:of|von)\s+\d+)?
        | page\s+(?P<label>(?-i:x{{0,3}}(?:i[xv]|v?i{{1,3}}|v|(?<=x))|[A-Z]-\d+))
        | (?P<nth>\d{{1,5}})(?:st|nd|rd|th|\.|e)\s+{_PAGE}
        | (?P<ordinal>{"|".join(_ORDINALS)})\s+{_PAGE}
        | (?P<back>back\s+cover)
        | (?<!second\s)(?:(?:front\s+)?cover\s+(?:page|sheet)|front\s+cover|titelseite|deckblatt
            | (?:(?<=on\sthe\s)|(?<=on\sits\s))cover(?=\s*(?:[^\w\s-]|$|of\b)))
    )(?!\w)
    | 第\s*(?P<han>\d{{1,5}})\s*[页頁] | (?P<kana>\d{{1,5}})\s*(?:ページ目?|페이지)
    | (?P<end>最后一页|最後一頁|最後のページ|마지막\s?페이지)
    | 第一[页頁]|封面|表紙|最初のページ""",
    re.IGNORECASE | re.VERBOSE,
)
_EDGE_LINES = 3
_AT_AN_END = re.compile(
    r"^\W*(\d{1,4})(?![.,]?\d)|(?<![\d.,])(\d{1,4})(?:\s*(?:/|\w+\s)\s*\d+)?\W*$"
)


@dataclass(frozen=True)
class Clue:
    question: str  # as it is asked of such a page
    names: tuple[str, ...] = ()  # as a page or a viewer shows them, or else positions
    places: tuple[int, ...] = ()  # positions; -1 is the last

    @classmethod
    def of(cls, question: str) -> Self:
        names: list[str] = []
        places: list[int] = []

        def noted(clue: re.Match[str]) -> str:
            if numbers := clue["numbers"] or clue["han"] or clue["kana"]:
                names.extend(map(str, _listed(numbers)))
            elif clue["label"]:
                names.append(clue["label"])
            else:
                places.append(_place(clue))
            is_english = re.search(r"(?i)page|slide|cover|^p[pg]?\b", clue[0])
            return "this page" if is_english and not clue["on"] else ""

        asked = _CLUE.sub(noted, question[:_LONGEST]) + question[_LONGEST:]
        return cls(asked.strip() or question, tuple(names[:MOST_NAMED]), tuple(places))

    def pages(
        self, count: int, labels: Mapping[int, str], printed: Mapping[int, set[int]]
    ) -> list[int]:
        """The likeliest first. `printed` has what may be each page's number."""
        numbers = {
            page: number
            for page, own in printed.items()
            for number in own
            if any(number + step in printed.get(page + step, ()) for step in (-1, 1))
        }
        found = [place if place > 0 else count + 1 + place for place in self.places]
        for name in self.names:
            found += [page for page, label in sorted(labels.items()) if label == name]
            if name.isdigit():
                found += [*_numbered(int(name), numbers), int(name)]
        return [page for page in dict.fromkeys(found) if 1 <= page <= count][:MOST_NAMED]


def printed_numbers(text: str) -> set[int]:
    """Those at its edges. One is the page's if a neighbour has the next."""
    lines = [line[:200] for line in text.splitlines() if line.strip()]
    edges = lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]
    return {int(end[1] or end[2]) for line in edges for end in _AT_AN_END.finditer(line)}


def _numbered(wanted: int, numbers: Mapping[int, int]) -> list[int]:
    """The pages that print it, or else counting on from the nearest that prints one."""
    least = min((abs(number - wanted) for number in numbers.values()), default=0)
    return [page + wanted - n for page, n in sorted(numbers.items()) if abs(n - wanted) == least]


def _listed(numbers: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d+)(?:\s*(?:[-\u2013]|to|bis|à)\s*(\d+))?", numbers):
        yield from range(int(first), max(int(first), int(last or 0)) + 1)[:MOST_NAMED]


def _place(clue: re.Match[str]) -> int:
    if word := clue["ordinal"]:
        return next(n for words, n in _ORDINALS.items() if re.fullmatch(words, word, re.IGNORECASE))
    return -1 if clue["back"] or clue["end"] else int(clue["nth"] or 1)
