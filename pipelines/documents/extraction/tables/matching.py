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
from .arithmetic import Role
from .columns import Column
from .lines import is_figure
from .roles import NAMES, NUMERIC, Profile

# Cosines. Unrelated labels get about 0.33, and seldom more than 0.57.
PLAIN, _SAME = 0.62, 0.85
_LEAST = 0.4  # of a score, in which a plain heading or a proven role counts about 1
_SAMPLE = 12  # cells that tell a column's type
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]|[$¢-¥\u20a0-\u20c0:*]")


@dataclass(frozen=True)
class Match:
    column: Column
    score: float
    cosine: float  # of its heading
    is_headed: bool  # its heading plainly says so
    is_cast: bool  # it plays the part that the leaf's name says
    is_typed: bool  # no other column has cells of the leaf's format
    is_known: bool  # by more than that no other column would do
    is_general: bool  # it asks for no more than the words that any table has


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
    profiles: Sequence[Profile],
    meanings: Meanings,
    conventions: Conventions,
) -> dict[Leaf, Match]:
    """`leaves` have their wordings. One that no column fits is left out."""
    names, roles = [*leaves.values()], [*NAMES.values()]
    headings = [_headings(profile.column) for profile in profiles]
    direct = await likeness(meanings, names, headings)  # [leaves, columns]
    called = await likeness(meanings, roles, headings)  # [roles, columns]
    kin = await likeness(meanings, names, roles)  # [leaves, roles]
    kin *= kin >= kin.max(1, keepdims=True) - 0.01
    kin *= kin >= np.minimum(kin.max(0) - 0.05, 0.95)  # "tax amount" yields its role to "amount"
    kin = np.interp(kin, (0.55, 0.9), (0, 1))

    options = [
        _options(leaf, kin[n], direct[n], called, profiles, conventions)
        for n, leaf in enumerate(leaves)
    ]
    scores = np.array([[option.score for option in row] for row in options])
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    return {[*leaves][n]: options[n][m] for n, m in pairs if scores[n, m]}


def _options(
    leaf: Leaf,
    kin: np.ndarray,
    direct: np.ndarray,
    called: np.ndarray,
    profiles: Sequence[Profile],
    conventions: Conventions,
) -> list[Match]:
    """One for each column. `kin` is how well each role's names say what the leaf's does."""

    def playing(*roles: Role) -> np.ndarray:
        return np.array([max(p.roles.get(role, 0) for role in roles) for p in profiles])

    # A heading may say the leaf's name, or another name for its role.
    best = called.max(0)
    cosine = np.maximum(direct, (kin[:, None] * called * (called >= best - 0.05)).max(0) - 0.08)
    cast = np.max([share * playing(role) for role, share in zip(NAMES, kin, strict=True)], axis=0)
    # Its figures, or its heading, may plainly say another thing.
    outdone = (best - cosine) * (best > _SAME)
    is_other = (kin[called.argmax(0)] == 0) & (outdone > (0.08 if kin.max() > 0.9 else 0.2))
    doubt = np.maximum(kin.max() * playing(*NUMERIC) * (cast < 0.1), is_other & (cast < 0.5))
    said = np.interp(cosine, (0.42, 0.45, 1), (-0.1, 0, 1.8)) * (cosine > 0) * (1 - doubt)
    said = np.where(cast > 0, said.clip(0), said)

    # The only column of the leaf's kind is likely its own, whatever the heading.
    fits = np.array([_fit(leaf, profile.texts, conventions) for profile in profiles])
    is_filled = np.array([bool(profile.texts) for profile in profiles])
    is_formed = bool(leaf.enum or leaf.format)
    if cast.any():
        is_kind = cast > 0
    elif leaf.type == "string" and not is_formed:
        is_kind = (playing("words") > 0) & (kin.max() < 0.5)
    else:
        is_kind = playing("notes", *(() if is_formed else ("code", "unit", "place"))) == 0
        is_kind &= playing(*NUMERIC) < 1
    alone = is_kind * is_filled * (fits > 0.6) * (1 - doubt)
    alone /= max(alone.sum(), 1)

    scores = said + cast + alone * (1 if is_formed else 0.5) - 0.5 * (1 - fits) - 0.3 * ~is_filled
    if leaf.type == "string":  # which fits any cell, though words are no figures
        scores -= 1.5 * kin[0] * np.array([profile.is_figures for profile in profiles])
        scores -= 0.5 * (not kin.any()) * np.array([profile.is_summed for profile in profiles])
    scores[(fits < 0.5) | (scores < _LEAST)] = 0
    is_clear = scores > np.sort([0, *scores])[-2] + 0.2
    # "Date" is plainly like any date's name, so it says less.
    is_headed = (
        (cosine >= (_SAME if is_formed else PLAIN)) & is_clear & (doubt == 0) & (outdone < 0.15)
    )
    is_said = (cosine >= PLAIN) & ((outdone < 0.15) | (kin.max() > 0.35))
    is_shown = np.where(playing(*NAMES) > 0.6, cast > 0.35, (cast > 0.5) & (cosine > 0))
    is_known = is_said | is_shown | ((cast > 0) & (kin.max() > 0.2) & (cosine > 0.45))
    facts = scores, cosine, is_headed, cast > 0.75, (alone == 1) & is_formed, is_known
    rows = zip(profiles, *(each.tolist() for each in facts), strict=True)
    return [Match(profile.column, *own, is_general=bool(kin[0])) for profile, *own in rows]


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
