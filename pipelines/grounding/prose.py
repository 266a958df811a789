"""A question in a reader's own words, whose answer stands in a sentence or a table's cell.

The model reads the lines nearest to the question's words. So does the quoter, and a table's label
and heading name a cell. A small model reads a crop of such a page far worse than any of them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...models.quoter import Quote
from ..pages.matcher import FUNCTION_WORDS, aligned
from ..pages.spans import Span
from ..pages.words import Layout, spaced
from .cells import Lookup, lookups
from .decision import Decision
from .features import doubt_of
from .needs import Need
from .page_text import PLAIN_WORD
from .passages import Passages, is_prose
from .readings import NEAR, Said
from .shapes import SHAPES, has_shape
from .weights import Features, Weights, capped, chance, log_odds, score

CHARACTERS = 900  # that are read. Twice as many hold the answer for one more question in twenty.
_PARTICULARS = 3  # in a question that is more than a label
_AROUND = 0.75  # the nearness at which the question's words vouch for a place
_HESITANT = -1.5  # the quoter's sign, down to which its agreement says that there is an answer
_DOUBTED = 1  # OCR is then about 90% sure of the characters


def suits(layout: Layout, need: Need) -> bool:
    """OCR's words on a form may be misread, and only a look can tell."""
    is_layer = 2 * sum(run.source == "text_layer" for run in layout.runs) > len(layout.runs)
    if not (need.particulars and (is_layer or is_prose(layout))):
        return False
    return len(need.particulars) >= _PARTICULARS or bool(lookups(layout, need))


class Option(NamedTuple):
    span: Span
    signs: Features


@dataclass(frozen=True)
class ProseCase:
    layout: Layout
    need: Need
    passages: Passages
    said: Said
    presence: float  # the model's log-odds that the answer is written in what it read
    quote: Quote | None
    lookups: Sequence[Lookup]
    weights: Weights

    @cached_property
    def decision(self) -> Decision | None:
        """None unless the page prints what was read, and is likely to hold an answer at all."""
        if not self.options or self.absence >= self.weights.prose_absent_from:
            return None
        span, signs = self.best
        is_denied = self.presence <= (-PLAIN_WORD if signs["nearness"] else 0)
        is_backed = signs["cell"] or signs["quoter.odds"] > (_HESITANT if signs["agreed"] else 0)
        if is_denied and not is_backed:  # however sure it reads
            return None
        right = chance(self.weights.prose_right, signs) * (1 - self.absence)
        is_verified = self.is_seconded and right >= self.weights.prose_verified_from
        status = "verified" if is_verified else "unverified"
        return Decision(status, span.text, right, (span,), {"text": self.said})

    @cached_property
    def options(self) -> list[Option]:
        """What each reader gives. One value is one option."""
        given = filter(None, [self._found(self.said), self._found(self._quoted), self._cell])
        spans = list({"".join(span.words): span for span in given}.values())
        return [Option(span, self._signs(span, spans)) for span in spans]

    @cached_property
    def best(self) -> Option:
        return max(self.options, key=lambda each: score(self.weights.prose_right, each.signs))

    @property
    def absence(self) -> float:
        return chance(self.weights.prose_absent, self.best.signs)

    @property
    def is_seconded(self) -> bool:
        """The model read it, and so did another reader, or its line has the question's words."""
        (span, signs), need = self.best, self.need
        is_apt = need.kind is None or has_shape(span.text, need.kind)
        is_spelled = self.said.relation(span.words) == "same" and doubt_of(span) < _DOUBTED
        if signs["cell"]:
            return is_spelled and sum(len(each.named) for each in self.lookups) == 1
        is_named = signs["nearness"] >= _AROUND and not need.missing_from(self.layout)
        is_quoted = signs["quoter.odds"] > 0 and not need.is_of_another(self.layout)
        return is_apt and is_spelled and (is_named or is_quoted)

    @cached_property
    def _quoted(self) -> Said:
        return Said(self.quote.text if self.quote else "")

    @cached_property
    def _cell(self) -> Span | None:
        return self.lookups[0].named[0].span if self.lookups else None

    def _found(self, said: Said) -> Span | None:
        """Another digit makes another figure, so that is never taken for a misreading."""
        if said.is_refusal or FUNCTION_WORDS.issuperset(said.words):
            return None
        spans = [
            span
            for span in aligned(self.layout, said.words, NEAR)
            if _figures(span.words) == _figures(said.words) or said.relation(span.words) == "same"
            if not self.need.is_echoed_by(span.words)
        ]
        return max(spans, key=self._nearness, default=None)

    def _signs(self, span: Span, rivals: Sequence[Span]) -> Features:
        kind = self.need.kind
        model, quoter = (each.relation(span.words) for each in (self.said, self._quoted))
        odds = capped(self.quote.odds / 2) if self.quote else 0
        is_cell = span == self._cell
        signs = {
            "bias": 1,
            "presence": capped(self.presence),
            "model": model is not None,
            "model.sureness": log_odds(self.said.sureness) * (model is not None),
            "model.against": self.said.sureness * (model is None),
            "quoter.asked": self.quote is not None,
            "quoter.odds": odds * (quoter is not None),
            "quoter.against": odds * (quoter is None),
            "agreed": bool(model and quoter),
            "cell": is_cell,
            "cell.against": bool(self.lookups) and not is_cell,
            "figures": math.log(len(_figures(span.words)) or 1),
            "part": any(_completes(each, span) for each in rivals),
            "length": math.log(len(span.words)),
            "misshapen": kind in SHAPES and not is_cell and not has_shape(span.text, kind),
            "printed": self.passages.printed,
            "nearness": self._nearness(span),
            "nearest": max(map(self.passages.nearness, self.layout.runs)),
        }
        return {name: float(value) for name, value in signs.items()}

    def _nearness(self, span: Span) -> float:
        return max(self.passages.nearness(piece.run) for piece in span.pieces)


def _completes(whole: Span, part: Span) -> bool:
    """With words, such as a unit or the rest of a name."""
    is_within = whole is not part and spaced(part.text) in spaced(whole.text)
    return is_within and _figures(whole.words) == _figures(part.words)


def _figures(words: list[str]) -> list[str]:
    return [word for word in words if not word.isalpha()]
