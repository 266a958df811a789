"""What a query names in a file: the subject of it all, a caption, or a table's row."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from ...grounding.passages import stem
from .index import Index, Passage
from .terms import captions_in, cited_in, names_in, row_labels, terms_of

Pages = Sequence[Sequence[Passage]]

# A file's subject is named on its first pages, in its last part, and on such a share of all.
_FRONT, _BACK, _COMMON = 3, 1 / 3, 0.2

# In the reranker's log-odds.
_ROW, _BY_CHANCE = 24, 0.25  # for a row whose label is the whole query, and the share that any has
_CAPTION = 3  # and the most for a row, so that a sure answer on another page can still win
_CELL = 12  # the most for a row, where the query has a number to name its column by


def subject_in(query: str, index: Index, pages: Pages) -> str:
    """Its names for what the whole file is about, such as its company."""

    def runs_through(term: str) -> bool:
        own = index.holding([term])
        is_common = len(own) >= max(index.count * _COMMON, _FRONT)
        return is_common and min(own) <= _FRONT and max(own) > index.count * (1 - _BACK)

    common = filter(runs_through, terms_of(query))
    return " ".join(names_in("\n".join(each.text for page in pages for each in page), common))


def points_for(query: str, index: Index, pages: Pages, by_rows: bool) -> defaultdict[int, float]:
    """By page, for a caption that it names, or for a row's label."""
    terms = terms_of(query)
    rarities = index.rarities(terms if by_rows else ())
    stems = {stem(term): rarity / sum(rarities.values()) for term, rarity in rarities.items()}
    most = _CELL if any(map(str.isdigit, terms)) else _CAPTION
    wanted, points = cited_in(query), defaultdict[int, float](float)
    for page, text in chain.from_iterable(pages):
        points[page] = max(points[page], _CAPTION * bool(wanted and wanted & captions_in(text)))
        for label in (set(map(stem, each)) for each in row_labels(text if stems else "")):
            own = [stems[word] for word in label if word in stems]
            share = sum(own) * (len(own) / len(label)) ** 2
            points[page] = max(points[page], min(_ROW * (share - _BY_CHANCE), most))
    return points
