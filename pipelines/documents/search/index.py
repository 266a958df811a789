"""One file's text, with BM25 over its pages and passages from SQLite's FTS5."""

import math
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from .terms import passages, spelled

_STEM = 5  # letters. Porter's stemmer knows only English, but most languages inflect at the end.
_PER_PAGE = 1 << 16  # a passage's id is its page's number times this, and its place there
_WORDS = "fts5(words, tokenize=\"porter unicode61 remove_diacritics 2 categories 'L* N* M*'\")"
_SCHEMA = f"""
    pragma cache_size = -1024;
    pragma journal_mode = memory;
    create virtual table pages using {_WORDS};
    create virtual table passages using {_WORDS};
    create table texts (id integer primary key, text);
"""


class Passage(NamedTuple):
    page: int
    text: str


class Index:
    """Its calls block. Past a megabyte, it lies in a temporary file that has no name."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._lock = threading.Lock()
        weakref.finalize(self, self._db.close)

    def put(self, number: int, text: str) -> None:
        """In place of what the page had."""
        first = number * _PER_PAGE
        texts = list(enumerate(passages(text), first))
        words = [(key, spelled(passage)) for key, passage in texts]
        with self._lock, self._db as db:
            for table in ("passages", "texts"):
                db.execute(f"delete from {table} where rowid between ? and ?", _ids(number))
            db.executemany("insert into texts values (?, ?)", texts)
            db.executemany("insert into passages (rowid, words) values (?, ?)", words)
            whole = " ".join(each for _, each in words)
            db.execute("replace into pages (rowid, words) values (?, ?)", (number, whole))

    @property
    def count(self) -> int:
        return self._rows("select count(*) from pages")[0][0]

    def pages(self, terms: Sequence[str]) -> dict[int, float]:
        """Those that have any of the terms. The best as a whole and by one passage scores 1."""
        best = {key // _PER_PAGE: score for key, score in self._matches("passages", terms)[::-1]}
        return {
            page: (score + best.get(page, 0)) / 2 for page, score in self._matches("pages", terms)
        }

    def holding(self, terms: Sequence[str]) -> set[int]:
        """The pages on which one passage has them all."""
        query = " AND ".join(f'"{term}"' for term in terms)
        rows = self._rows("select rowid from passages(?)", query) if terms else []
        return {key // _PER_PAGE for (key,) in rows}

    def text(self, number: int) -> str:
        return "\n".join(each.text for each in self.passages([], [number])[0])

    def passages(self, terms: Sequence[str], numbers: Iterable[int]) -> list[list[Passage]]:
        """All of each page's, best first."""
        scores = dict(self._matches("passages", terms))
        found = []
        for number in numbers:
            rows = self._rows("select id, text from texts where id between ? and ?", *_ids(number))
            rows.sort(key=lambda row: -scores.get(row[0], 0))
            found.append([Passage(number, text) for _, text in rows])
        return found

    def rarities(self, terms: Sequence[str]) -> dict[str, float]:
        """Of those that any page has. One that all have tells little."""
        total = self.count
        counts = {t: self._rows("select count(*) from pages(?)", f'"{t}"')[0][0] for t in terms}
        return {term: math.log((total + 1) / count) for term, count in counts.items() if count}

    def _matches(self, table: str, terms: Sequence[str]) -> list[tuple[int, float]]:
        """Best first. A term counts by its beginning, as a whole, and beside the next one."""
        forms = [
            f'"{t[:_STEM]}"*' if len(t) >= _STEM and not t.isdigit() else f'"{t}"' for t in terms
        ]
        forms += [f'"{each}"' for each in (*terms, *map(" ".join, pairwise(terms)))]
        query = f"select rowid, rank from {table}(?) order by rank"
        rows = self._rows(query, " OR ".join(forms)) if terms else []
        return [(key, rank / rows[0][1]) for key, rank in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()


def _ids(number: int) -> tuple[int, int]:
    return number * _PER_PAGE, (number + 1) * _PER_PAGE - 1
