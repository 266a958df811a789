"""How well a span's labels name a leaf, by meaning, and so in any language."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Self

from ...grounding.weights import Features
from ...meanings import Meanings
from .labels import Labels, words_in
from .wanted import Wanted

_UNLIKE, _SAME = 0.35, 0.95  # cosines: of any two labels, and of a label and its translation

# Any document is from someone and to someone, has a date and a number of its own, and may add up.
_FROM, _TO = ("Sender", "Provider", "Company"), ("Recipient", "Customer", "Person")
_THINGS = "Thing", "Type", "Value", "Information"
_OWN = "Date of issue", "Document date", "Document number"
_WHOLE = "Grand total"
_LOOKS = {
    "amount": "Amount",
    "date": "Date",
    "code": "Number",
    "wordy": "Name",
    "percent": "Rate in %",
}
_EVEN, _ONE_SIDED = -0.03, 0.08  # differences of cosines, between "from" and "to"
_BARE, _SOMEONE = 0.75, 0.3  # likenesses: of a label to "Number", and of a heading to a party
_FARTHER = 0.85  # what a heading counts for, behind each nearer one
_PARTY = 0.025  # and between either of those and a thing


async def understood(wanted: Wanted, meanings: Meanings) -> Wanted:
    """With what only the meaning of its name tells."""
    if wanted.sort != "other" or wanted.is_choice:
        return wanted
    name, parties = [wanted.words[-1].capitalize()], [*_FROM, *_TO]
    lead = (await meanings.alike(name, parties)).mean() - (
        await meanings.alike(name, _THINGS)
    ).mean()
    return replace(wanted, is_party=bool(lead > _PARTY))


@dataclass(frozen=True)
class Likeness:
    wanted: Wanted
    titles: Sequence[str]  # the document's largest lines
    cosines: Mapping[str, Mapping[str, float]]  # by name, and then by text

    @classmethod
    async def of(
        cls, wanted: Wanted, titles: Sequence[str], labels: Iterable[Labels], meanings: Meanings
    ) -> Self:
        names = [*wanted.wordings, *wanted.words, wanted.owner, wanted.head, *titles]
        names = list(filter(None, [*names, *_FROM, *_TO, *_OWN, _WHOLE, *_LOOKS.values()]))
        texts = sorted({*names, *(text for each in labels for text in each.texts if text)})
        rows = zip(names, (await meanings.alike(names, texts)).tolist(), strict=True)
        return cls(wanted, titles, {name: dict(zip(texts, row, strict=True)) for name, row in rows})

    @cached_property
    def own(self) -> float:
        """How far it is the document's own, as a bare "date" is, or "order number" on an order."""
        wanted = self.wanted
        if wanted.sort not in ("date", "code") or not wanted.owner:
            return wanted.sort in ("date", "code")
        named = self._like(wanted.wordings[0], *_OWN)
        return max(min(self._like(wanted.owner, *self.titles) / 0.6, 1), (named - 0.75) / 0.2, 0)

    @cached_property
    def whole(self) -> float:
        """How far it is a sum, rather than a part of one."""
        wanted = self.wanted
        whole = self._like(wanted.wordings[0], _WHOLE) ** 2 if wanted.owner else 1
        return whole * (wanted.sort == "figure")

    @cached_property
    def side(self) -> float:
        """From 1, for whom the document is from, to -1, for whom it is to."""
        whose, sort = self.wanted.owner or self.wanted.wordings[0], self.wanted.sort
        is_party = sort not in ("date", "figure", "code") or self._like(whose, *_FROM, *_TO) > 0.4
        return self._side(whose) * is_party

    @cached_property
    def looks(self) -> Features:
        """What its name suggests that its value looks like."""
        return {kind: self._like(self.wanted.wordings[0], name) for kind, name in _LOOKS.items()}

    def features(self, labels: Labels) -> Features:
        wanted, like = self.wanted, self._like
        names, owner = wanted.wordings, wanted.owner
        is_bare = labels.headed and like(labels.near, wanted.head) > _BARE
        if is_bare and like(labels.headings[0], *_FROM, *_TO) > _SOMEONE:
            labels = replace(labels, near=labels.headed, lead=labels.headed)
        near = like(labels.near, *names) * 0.8**labels.between
        above = like(labels.above, *names) * (0.5 if labels.is_above_taken else 1)
        label = labels.near if near >= above and labels.near else labels.above
        sections = [owner] if owner and wanted.sort != "figure" else names
        heads = [like(text, *sections) * _FARTHER**at for at, text in enumerate(labels.headings)]
        heading, head = max(heads, default=0), like(label, wanted.head)
        words = words_in(label)
        covered = [max((like(word, own) for word in words), default=0) for own in wanted.words]
        sides = [self._side(text) * like(text, *_FROM, *_TO) for text in (label, *labels.headings)]
        sides[1:] = [side * _FARTHER**at for at, side in enumerate(sides[1:])]
        parties = [
            like(text, *_FROM, *_TO) * _FARTHER**at for at, text in enumerate(labels.headings)
        ]
        title = max(like(labels.lead, *self.titles), like(label, *self.titles))
        features = {
            "near": near,
            "near.none": not labels.near,
            "near.between": min(labels.between, 3),
            "near.far": near * labels.is_far,
            "lead": like(labels.lead, *names),
            "above": above,
            "above.only": above * (not labels.near),
            "above.owner": like(labels.above, owner),
            "heading": heading,
            "heading.headed": heading * head,
            "heading.other": head**2 * max(max(parties, default=0) - heading, 0),
            "meant": max(near, above),
            "meant.well": max(near - 0.5, above - 0.5, 0),
            "meant.other_party": max(like(label, *_FROM, *_TO) - like(label, owner), 0),
            "whole.meant": self.whole * max(near, above),
            "whole.named": self.whole * like(label, _WHOLE),
            "meant.squared": max(near, above) ** 2,
            "meant.owner": like(label, owner),
            "meant.head": head,
            "meant.beyond_head": self._beyond_head(label, names[0]),
            "meant.covered": fmean(covered),
            "meant.least": min(covered),
            "meant.pure": fmean([like(word, *wanted.words) for word in words] or [0]),
            "side": self.side * sides[0],
            "side.heading": self.side * max(sides[1:], key=abs, default=0),
            "unlabelled": not label,
            "itself": like(labels.own, *names, owner, wanted.head),
            "itself.title": labels.own in self.titles,
            "itself.label": labels.is_label,
            "last_in_row": labels.is_last,
        }
        own = {
            "title": title,
            "title.beyond_head": max((self._beyond_head(label, t) for t in self.titles), default=0),
            "named": like(label, *_OWN),
            "bare": head**4,
            "qualified": head * (1 - head),
            "meant": features["meant"],
            "other": features["heading.other"],
        }
        return features | {f"own.{name}": self.own * value for name, value in own.items()}

    def _like(self, text: str, *names: str) -> float:
        """From 0 to 1, by the likest of the names."""
        best = max((self.cosines[name][text] for name in names if name and text), default=0)
        return min(max(best - _UNLIKE, 0) / (_SAME - _UNLIKE), 1)

    def _side(self, text: str) -> float:
        if not text:
            return 0
        sender, recipient = (fmean(self.cosines[n][text] for n in each) for each in (_FROM, _TO))
        return min(max((sender - recipient - _EVEN) / _ONE_SIDED, -1), 1)

    def _beyond_head(self, label: str, name: str) -> float:
        """The cosine of what is left of each without the head. All dates' labels mean "date"."""
        if not label:
            return 0
        by_head = self.cosines[self.wanted.head]
        a, b = by_head[label], by_head[name]
        return (self.cosines[name][label] - a * b) / math.sqrt((1.05 - a * a) * (1.05 - b * b))
