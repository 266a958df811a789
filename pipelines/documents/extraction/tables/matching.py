"""Which column holds which leaf: by its heading's meaning, its cells' type and its arithmetic."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..dossier import Dossier
from ..nodes import Leaf
from ..values import Conventions, convert
from .arithmetic import Role
from .columns import Column
from .lines import is_figure
from .roles import MEASURES, NAMES, NUMERIC, Profile
from .wording import PLAIN, SAME, label_of, likeness

_LEAST = 0.4  # of a score, in which a plain heading or a proven role counts about 1
_MEASURED = 0.68  # the cosine from which a heading names a measure
_SAMPLE = 12  # cells that tell a column's type


@dataclass(frozen=True)
class Match:
    """A leaf and a column that might hold it."""

    leaf: Leaf
    meant: Mapping[Role, float]  # how far the leaf's name says each role, from 0 to 1
    profile: Profile
    called: Mapping[Role, float]  # the heading's cosine with each role's names
    named: float  # with the leaf's
    measured: float  # and with those of measures
    fit: float  # the share of the cells that could be its value
    has_rival_cast: bool = False  # another column plays the leaf's part
    kindred: float = 0  # how many columns are of the leaf's kind
    is_clear: bool = False  # no other column comes near

    @cached_property
    def cosine(self) -> float:
        """A heading may say the leaf's name, or another name for its role."""
        best = max(self.called.values())
        roles = (self.meant[role] * own for role, own in self.called.items() if own >= best - 0.05)
        return max(self.named, max(roles) - 0.08)

    @cached_property
    def cast(self) -> float:
        """How far the column plays the part that the leaf's name says."""
        return max((self.meant[role] * own for role, own in self.profile.roles.items()), default=0)

    @cached_property
    def kinship(self) -> float:
        """How far the column is of the leaf's kind, whatever its heading."""
        if self.cast or self.has_rival_cast:
            is_kind = self.cast > 0
        elif self.leaf.type == "string" and not self._is_formed:
            is_kind = self.profile.plays("words") > 0 and self._clarity < 0.5
        else:
            is_other = self.profile.plays("notes") or self.profile.plays(*NUMERIC) == 1
            is_kind = not is_other and (self._is_formed or not self.profile.plays("code"))
        return (is_kind and bool(self.profile.texts) and self.fit > 0.6) * (1 - self._doubt)

    @cached_property
    def score(self) -> float:
        if self.fit < 0.5 or (self._is_money and self._is_no_money):
            return 0
        said = float(np.interp(self.cosine, (0.45, 1), (0, 1.8))) * (1 - self._doubt)
        said -= 0.1 * (0 < self.cosine < 0.45 and not self.cast)
        alone = self.kinship / max(self.kindred, 1) * (1 if self._is_formed else 0.5)
        score = said + self.cast + alone - 0.3 * (not self.profile.texts)
        score -= 1.5 * self.meant["words"] * self.profile.is_figures
        return score if score >= _LEAST else 0

    @property
    def is_headed(self) -> bool:
        """Its heading plainly says so. "Date" is plainly like any date's name, so it says less."""
        is_plain = self.cosine >= (SAME if self._is_formed else PLAIN)
        return is_plain and self.is_clear and not self._doubt and self._outdone < 0.15

    @property
    def is_cast(self) -> bool:
        """Arithmetic holds for weights as for money, so the heading or the cents must agree."""
        is_strange = self._is_money and 0 < self.cosine < PLAIN and self.profile.decimals != 2
        return self.cast > 0.75 and not is_strange

    @property
    def is_typed(self) -> bool:
        """No other column has cells of the leaf's format."""
        return self._is_formed and self.kinship == self.kindred == 1

    @property
    def is_known(self) -> bool:
        """By more than that no other column would do."""
        is_said = self.cosine >= PLAIN and (self._outdone < 0.15 or self._clarity > 0.35)
        return is_said or self.cast > 0.35

    @property
    def is_possible(self) -> bool:
        """Whether the column could hold it, under a heading that was not understood."""
        is_known = self.profile.plays(*NAMES) > 0.6 or max(self.called.values()) > SAME
        is_other = (is_known and self.cosine < 0.5) or self.profile.plays(*NUMERIC) == 1
        return bool(self.profile.texts) and self.fit >= 0.5 and (self.cast > 0 or not is_other)

    @property
    def _clarity(self) -> float:
        """How far the leaf's name says any role."""
        return max(self.meant.values())

    @property
    def _is_formed(self) -> bool:
        return bool(self.leaf.enum or self.leaf.format)

    @property
    def _is_money(self) -> bool:
        return max(self.meant["total"], self.meant["rate"]) > 0.9

    @property
    def _is_no_money(self) -> bool:
        """A measure's heading, or a count's, or tenths under a heading that says nothing."""
        is_count = self.called["count"] > max(self.called["total"], PLAIN)
        is_count = is_count and not self.profile.decimals and self.cast < 1
        has_tenths = self.profile.decimals == 1 and 0 < self.cosine < PLAIN
        return is_count or has_tenths or self.measured > max(self.cosine, _MEASURED)

    @property
    def _outdone(self) -> float:
        """By how much its heading says some role better than it says the leaf."""
        best = max(self.called.values())
        return best - self.cosine if best > SAME else 0

    @cached_property
    def _doubt(self) -> float:
        """Its heading, or its figures, may plainly say another thing."""
        role = max(self.called, key=self.called.__getitem__)
        is_outdone = self._outdone > (0.08 if self._clarity > 0.9 else 0.2)
        if is_outdone and not self.meant[role] and self.cast < 1:
            return 1
        return self._clarity * self.profile.plays(*NUMERIC) * (self.cast < 0.1)


async def options_of(
    leaves: Mapping[Leaf, Sequence[str]], profiles: Sequence[Profile], dossier: Dossier
) -> list[list[Match]]:
    """For each leaf, with its wordings, one for each column."""
    names, roles = [*leaves.values()], [*NAMES.values()]
    headings = [_headings(profile.column) for profile in profiles]
    named = await likeness(dossier.meanings, names, headings)  # [leaves, columns]
    by_role = await likeness(dossier.meanings, headings, roles)  # [columns, roles]
    called = [dict(zip(NAMES, own, strict=True)) for own in by_role.tolist()]
    (measured,) = await likeness(dossier.meanings, [MEASURES], headings)
    meant = await likeness(dossier.meanings, names, roles)  # [leaves, roles]
    meant *= meant >= meant.max(1, keepdims=True) - 0.01
    meant *= meant >= np.minimum(meant.max(0) - 0.05, 0.95)  # "tax amount" yields to "amount"
    meant = np.interp(meant, (0.55, 0.9), (0, 1))

    options = []
    for n, leaf in enumerate(leaves):
        own = dict(zip(NAMES, meant[n].tolist(), strict=True))
        columns = zip(profiles, called, named[n].tolist(), measured.tolist(), strict=True)
        fits = (_fit(leaf, profile.texts, dossier.conventions) for profile in profiles)
        pairs = zip(columns, fits, strict=True)
        options.append(_compared([Match(leaf, own, *column, fit) for column, fit in pairs]))
    return options


def _compared(options: Sequence[Match]) -> list[Match]:
    """One leaf's, each with what its rivals say of it."""
    if any(each.cast for each in options):
        options = [replace(each, has_rival_cast=not each.cast) for each in options]
    kindred = sum(each.kinship for each in options)
    options = [replace(each, kindred=kindred) for each in options]
    second = sorted([0, *(each.score for each in options)])[-2]
    return [replace(each, is_clear=each.score > second + 0.2) for each in options]


def _headings(column: Column) -> list[str]:
    """Whole and line by line, since a line may be a unit or belong to something else."""
    whole = re.sub(r"(?<=\w)- (?=[^\W\dA-Z])", "", column.heading)
    texts = [whole, *(cell.text for cell in column.headings)]
    labels = [label_of(text) for text in texts if text]
    return list(dict.fromkeys([*labels, *(label.capitalize() for label in labels[:1])]))


def _fit(leaf: Leaf, texts: Sequence[str], conventions: Conventions) -> float:
    """Any leaf may have an empty column."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    is_numeric = leaf.type in ("number", "integer")
    good = [t for t in sample if (is_figure(t) or not is_numeric) and convert(t, leaf, conventions)]
    return len(good) / len(sample) if sample else 1
