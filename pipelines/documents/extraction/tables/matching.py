"""Which column holds which leaf: by its heading's meaning, its cells' type and its arithmetic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...meanings import Meanings
from ..nodes import Leaf, Named, words_of
from ..values import Conventions, convert
from .arithmetic import Reckoning, Role
from .columns import Column
from .joining import Table
from .lines import decimals_in, is_figure, letters_in

# Cosines. Unrelated labels get about 0.33, and seldom more than 0.57.
PLAIN = 0.62
_CHANCE, _SPREAD = 0.45, 0.3
_LEAST = 0.4  # of a score, in which a plain heading or a proven role counts about 1
_SAMPLE = 12  # cells that tell a column's type

# What a column would be called for the part that it plays. Leaves are compared with these too.
_ROLES: dict[Role, tuple[str, ...]] = {
    "words": ("Description", "Name", "Item", "Item name"),
    "notes": ("Notes", "Details"),
    "code": ("Code", "Item code", "Item number", "Identifier", "Reference"),
    "unit": ("Unit",),
    "place": ("Position", "Line number", "Index"),
    "share": ("Percent", "Percentage rate", "Rate"),
    "count": ("Quantity", "Count"),
    "rate": ("Unit price", "Price", "Rate"),
    "total": ("Amount", "Total", "Line total", "Total price"),
    "balance": ("Balance",),
}
_RECKONED, _NO_MEASURES = slice(4, None), slice(2, 6)
_CODE = re.compile(r"(?=\S*\d)(?!\d+([./-])\d+\1\d+$)\w[\w./-]{3,}")  # but no date
_UNIT = re.compile(r"[^\s\d]\S{0,6}")
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]|[$¢-¥\u20a0-\u20c0:*]")


@dataclass(frozen=True)
class Match:
    column: Column
    score: float
    cosine: float  # of its heading
    is_headed: bool  # its heading plainly says so
    is_cast: bool  # it plays the part that the leaf's name says
    is_typed: bool  # no other column has cells of the leaf's format


def label_of(text: str) -> str:
    """An encoder takes capitals and signs for meaning."""
    words = (_ASIDE.sub(" ", text).strip() or text).split()
    label = " ".join(word.lower() if word.isupper() and word[3:] else word for word in words)
    return label[:1].upper() + label[1:]


def wordings_of(node: Named, outer: int = 0) -> list[str]:
    """Its name alone and after those of its parents, but for the `outer` ones."""
    texts = node.name, " ".join(map(words_of, node.path[outer:])), node.title, node.description
    initials = node.name.upper() * (len(node.name) == 3)
    return list(dict.fromkeys(label_of(text) for text in (*texts, initials) if text))


async def likeness(
    meanings: Meanings, names: Sequence[Sequence[str]], labels: Sequence[Sequence[str]]
) -> np.ndarray:
    """The best cosine between the wordings of each pair, or 0 where one has none."""
    cosines = await meanings.alike(list(chain(*names)), list(chain(*labels)))
    tops, lefts = (np.cumsum([0, *map(len, groups)]) for groups in (names, labels))
    best = np.zeros((len(names), len(labels)))
    for n, m in np.ndindex(best.shape):
        best[n, m] = cosines[tops[n] : tops[n + 1], lefts[m] : lefts[m + 1]].max(initial=0)
    return best


async def match(
    leaves: dict[Leaf, list[str]],
    table: Table,
    reckoning: Reckoning,
    meanings: Meanings,
    conventions: Conventions,
) -> dict[Leaf, Match]:
    """`leaves` have their wordings. One that no column fits is left out."""
    columns, names, roles = [*table.columns, table.loose], [*leaves.values()], [*_ROLES.values()]
    texts = [[row.entries[c].text for row in reckoning.items if c in row.entries] for c in columns]
    headings = [_headings(column) for column in columns]

    kin = await likeness(meanings, names, roles)  # [leaves, roles]
    kin *= kin >= kin.max(1, keepdims=True) - 0.01
    is_best = kin >= np.minimum(kin.max(0) - 0.05, 0.95)  # "tax amount" yields to "amount"
    kin = np.clip((kin - 0.55) / 0.35, 0, 1) * is_best
    called = await likeness(meanings, roles, headings)  # [roles, columns]
    direct = await likeness(meanings, names, headings)  # [leaves, columns]
    alike = np.maximum(direct, kin @ (called * (called >= called.max(0) - 0.05)) - 0.08)
    parts = _parts(table, reckoning, columns, texts)  # [roles, columns]
    cast = kin @ parts
    # A column is less likely the leaf's if its heading, or its figures, plainly say another thing.
    miscast = kin.sum(1, keepdims=True) * parts[_RECKONED].max(0) * (cast < 0.1)
    outdone = (called.max(0) - alike) * (called.max(0) > 0.85)
    is_other = (kin[:, called.argmax(0)] == 0) & (cast < 0.5)
    miscast = np.maximum(
        miscast, is_other & (outdone > np.where(kin.max(1) > 0.9, 0.08, 0.2)[:, None])
    )

    fits = np.array([[_fit(leaf, own, conventions) for own in texts] for leaf in leaves])
    is_worded = np.array([not own or 2 * sum(map(is_figure, own)) <= len(own) for own in texts])
    # The only column of its kind is likely the leaf's, whatever its heading.
    typed = (fits > 0.6) * np.array([bool(own) for own in texts]) * (1 - miscast)
    typed[:, -1] *= parts[0, -1] > 0
    for n, leaf in enumerate(leaves):
        if kin[n].any() and cast[n].any():
            typed[n] *= cast[n] > 0
        elif leaf.type != "string":
            typed[n] *= ~parts[_NO_MEASURES].any(0)
        elif not (leaf.enum or leaf.format):
            typed[n] *= (parts[0] > 0) * (kin[n].max() < 0.5)
    typed /= np.maximum(typed.sum(1, keepdims=True), 1)
    is_telling = np.array([bool(leaf.enum or leaf.format) for leaf in leaves])[:, None]
    said = (
        np.clip((alike - _CHANCE) / _SPREAD, -0.1 * (cast == 0), 1.8) * (alike > 0) * (1 - miscast)
    )
    scores = said + cast + typed * np.where(is_telling, 1, 0.5) - 0.5 * (1 - fits)
    scores -= 1.5 * kin[:, :1] * ~is_worded + 0.3 * np.array([not own for own in texts])
    is_named = np.array([leaf.type == "string" for leaf in leaves]) & ~kin.any(1)
    scores -= 0.5 * np.outer(is_named, [_is_reckoned(column, reckoning) for column in columns])
    scores[(fits < 0.5) | (scores < _LEAST)] = 0

    matches, order = {}, list(leaves)
    for n, m in zip(*linear_sum_assignment(scores, maximize=True), strict=True):
        if scores[n, m]:
            rivals = np.delete(scores[n], m).max(initial=0)
            is_headed = (
                alike[n, m] >= PLAIN
                and scores[n, m] > rivals + 0.2
                and not miscast[n, m]
                and outdone[n, m] < 0.15
            )
            flags = map(bool, (is_headed, cast[n, m] > 0.75, typed[n, m] * is_telling[n, 0] == 1))
            matches[order[n]] = Match(columns[m], float(scores[n, m]), float(alike[n, m]), *flags)
    return matches


def _is_reckoned(column: Column, reckoning: Reckoning) -> bool:
    return any(row.entries.get(column) in reckoning.summed for row in reckoning.items)


def _headings(column: Column) -> list[str]:
    """Whole and line by line, since a line may be a unit or belong to something else."""
    whole = re.sub(r"(?<=\w)- (?=[^\W\dA-Z])", "", column.heading)
    texts = [whole, *(cell.text for cell in column.headings)]
    labels = [label_of(text) for text in texts if text]
    return list(dict.fromkeys([*labels, *(label.capitalize() for label in labels[:1])]))


def _fit(leaf: Leaf, texts: Sequence[str], conventions: Conventions) -> float:
    """The share of the cells that could be its value. Any leaf may have an empty column."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    is_numeric = leaf.type in ("number", "integer")
    good = [t for t in sample if (is_figure(t) or not is_numeric) and convert(t, leaf, conventions)]
    return len(good) / len(sample) if sample else 1


def _parts(
    table: Table, reckoning: Reckoning, columns: Sequence[Column], texts: Sequence[Sequence[str]]
) -> np.ndarray:
    """How surely each column plays each role: 1 if arithmetic shows it, less by its looks."""
    parts = {role: np.zeros(len(columns)) for role in _ROLES}
    letters = [sum(letters_in(text) for text in set(own) if not is_figure(text)) for own in texts]
    if max(letters[:-1]) > 3 * len(reckoning.items):
        parts["notes"][-1], letters[-1] = 0.8 * bool(texts[-1]), 0
    parts["words"][np.argmax(letters)] = np.interp(
        max(letters) / len(reckoning.items), (2, 6), (0, 0.9)
    )
    free = [n for n, c in enumerate(columns) if c.is_figures and c not in reckoning.roles]
    for n in free.copy():
        is_share = bool(texts[n]) and all("%" in text for text in texts[n])
        if is_share or _is_numbering(texts[n], is_first=n == 0):
            parts["share" if is_share else "place"][n] = 1 if is_share or texts[n][2:] else 0.6
            free.remove(n)
    amounts = [n for n in free if 2 * sum(map(bool, map(decimals_in, texts[n]))) > len(texts[n])]
    summed = [n for n in free if _is_reckoned(columns[n], reckoning)]
    if "total" not in reckoning.roles.values():
        for n in ([n for n in summed if n in amounts] or amounts or summed)[-1:]:
            parts["total"][n] = 0.9 if n in summed else 0.55
            parts["rate"][n] = 0.55 * (len(amounts) < 2)  # a lone amount may be called a price
        counts = [n for n in free if n not in amounts]
        for n in [n for n in counts if all(len(t) < 4 and t.isdigit() for t in texts[n])][-1:]:
            parts["count"][n] = 0.55
    for n, (column, own) in enumerate(zip(columns, texts, strict=True)):
        if role := reckoning.roles.get(column):
            parts[role][n] = 1
            if role in ("count", "rate"):  # which factor is which, only their looks say
                parts["count" if role == "rate" else "rate"][n] = 0.25
        elif own and all(map(_CODE.fullmatch, own)) and not any(map(decimals_in, own)):
            parts["code"][n] = 0.6 * (n not in summed)
        elif own and all(map(_UNIT.fullmatch, own)) and not parts["words"][n]:
            is_after = n and columns[n - 1].is_figures
            parts["unit"][n] = 0.6 if is_after or len(set(own)) < len(own) else 0
    return np.array(list(parts.values()))


def _is_numbering(texts: Sequence[str], is_first: bool) -> bool:
    """1, 2, 3, or 10, 20, 30. So few as two could be counts, but for their place."""
    numbers = [int(text.rstrip(".)")) for text in texts if re.fullmatch(r"\d{1,5}[.)]?", text)]
    is_even = bool(numbers) and numbers == [numbers[0] * (n + 1) for n in range(len(texts))]
    return is_even and numbers[0] in (1, 10) and (is_first or len(texts) > 2)
