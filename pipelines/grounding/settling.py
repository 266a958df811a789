"""What can be decided before any zoom, from the page's words and the model's reading of them.

The second way of reading is then the page's layout: its spans, ranked with no word from the model.
A zoom seldom changes an answer that these two share, unless OCR was unsure of its characters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from .decision import Case, Decision
from .features import doubt_of
from .ranking import Candidate, by_layout
from .readings import Said
from .weights import Features, Trust, chance, log_odds

UNSEEN = Said("", 0)  # the zoom's reading, while there is none
_MOST_DOUBT = 2  # where OCR gives all its words about two chances in three
_PLACED = 0.9  # of the layout's odds


@dataclass(frozen=True)
class Settling:
    case: Case
    trust: Trust

    @classmethod
    def of(cls, case: Case, trust: Trust) -> Self:
        weights = replace(case.weights, choose=case.weights.locate)
        return cls(replace(case, zoom=UNSEEN, weights=weights), trust)

    @cached_property
    def decision(self) -> Decision | None:
        """None unless the model read the best span, or nearly. It is not overruled without a look.

        Nor is an answer settled that may be absent, as when the page lacks a word of the question.
        """
        best, most = self.case.best, self.case.weights.absent_from
        is_doubted = self.case.signs["missing"] or self.case.absence >= most
        if is_doubted or not best or self._is_contested(best):
            return None
        if not ((is_read := self._is_read(best)) or (best.has("text") and self._is_placed)):
            return None
        right = chance(self.trust.right, self.signs)
        is_verified = is_read and self._is_proved(best) and right >= self.trust.verified_from
        status = "verified" if is_verified else "unverified"
        return Decision(status, best.span.text, right, (best.span,), {"text": self.case.text})

    @property
    def is_settled(self) -> bool:
        if not self.decision or not self.case.text.has_probabilities:  # it was fitted with those
            return bool(self.decision and self.decision.status == "verified")
        return self.decision.confidence >= self.trust.settled_from or self._is_placed

    @cached_property
    def signs(self) -> Features:
        """What tells whether there is an answer, and the best span is it."""
        best = self.case.best
        share = next((each.share for each in self._by_layout if best and _is_same(each, best)), 0)
        doubt = doubt_of(best.span) if best else 0
        return self.case.signs | {"doubt": doubt, "by_layout": log_odds(share)}

    @cached_property
    def _by_layout(self) -> list[Candidate]:
        return by_layout(self.case.layout, self.case.need, self.case.weights.layout)

    @property
    def _is_placed(self) -> bool:
        """A name or an address whose place is sure. A zoom mends neither its letters nor ends."""
        best, need = self.case.best, self.case.need
        if not (best and (need.is_for_firm or need.kind in ("name", "address"))):
            return False
        own = {piece.run for piece in best.span.pieces}
        there = (each for each in self._by_layout if own & {p.run for p in each.span.pieces})
        return sum(each.share for each in there) >= _PLACED

    def _is_read(self, best: Candidate) -> bool:
        """As it is, or as the page's words that it trims or completes."""
        said = (each for each in self.case.candidates if each.has("text.same"))
        return any(each is best or self.case.refines(best, each) for each in said)

    def _is_contested(self, best: Candidate) -> bool:
        """The layout's own choice has more of the question's very words for its label, or all.

        Or the label is that of a row of several amounts, and no heading says which is meant.
        """
        is_one_of_several = best.has("amount.followed") or best.has("amount.preceded")
        if is_one_of_several and not best.has("label.above"):
            return True
        if not self._by_layout:
            return False
        first, own = self._by_layout[0], best.has("label.exact")
        is_other = Said(first.span.text).relation(best.span.words) in (None, "near")
        return first.has("label.exact") > own or (is_other and first.has("label.exact") == 1)

    def _is_proved(self, best: Candidate) -> bool:
        """A page's only amount need not be its total, and no reader has seen OCR's characters."""
        is_unnamed = self.case.need.is_for_total and not best.has("total.alone")
        if is_unnamed or self.signs["doubt"] > _MOST_DOUBT:
            return False
        return self.case.is_seconded or any(_is_same(each, best) for each in self._by_layout[:1])


def _is_same(one: Candidate, other: Candidate) -> bool:
    return "".join(one.span.words) == "".join(other.span.words)
