"""A question in a reader's own words, whose answer has no label: it stands in a sentence.

The model reads the lines nearest to the question's words, and its answer is found on the page.
The second way of reading is that nearness. A small model reads a crop of such a page far worse.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from ..pages.matcher import FUNCTION_WORDS, aligned
from ..pages.spans import Span
from ..pages.words import Layout
from .decision import Decision
from .features import Features, doubt_of
from .needs import Need
from .page_text import PLAIN_WORD
from .passages import Passages, is_prose
from .readings import NEAR, Said
from .shapes import SHAPES, has_shape
from .weights import Weights, chance, log_odds

CHARACTERS = 900  # that are read. Twice as many hold the answer for one more question in twenty.
_PARTICULARS = 3  # in a question that is more than a label
_AROUND = 0.75  # the nearness at which the question's words vouch for a place
_DOUBTED = 1  # OCR is then about 90% sure of the characters


def suits(layout: Layout, need: Need) -> bool:
    """OCR's words on a form may be misread, and only a look can tell."""
    is_layer = 2 * sum(run.source == "text_layer" for run in layout.runs) > len(layout.runs)
    return len(need.particulars) >= _PARTICULARS and (is_layer or is_prose(layout))


@dataclass(frozen=True)
class ProseCase:
    layout: Layout
    need: Need
    passages: Passages
    said: Said
    presence: float  # the model's log-odds that the answer is written in what it read
    weights: Weights

    @cached_property
    def decision(self) -> Decision | None:
        """None unless the page prints what was read, and is likely to hold an answer at all."""
        if not self.span or self.absence >= self.weights.prose_absent_from:
            return None
        if self.presence <= (-PLAIN_WORD if self.signs["nearness"] else 0):  # however sure it reads
            return None
        right = chance(self.weights.prose_right, self.signs) * (1 - self.absence)
        is_verified = self.is_seconded and right >= self.weights.prose_verified_from
        status = "verified" if is_verified else "unverified"
        return Decision(status, self.span.text, right, (self.span,), {"text": self.said})

    @cached_property
    def span(self) -> Span | None:
        """Another digit makes another figure, so that is never taken for a misreading."""
        said = self.said
        if said.is_refusal or FUNCTION_WORDS.issuperset(said.words):
            return None
        spans = [
            span
            for span in aligned(self.layout, said.words, NEAR)
            if _figures(span.words) == _figures(said.words) or said.relation(span.words) == "same"
            if not self.need.is_echoed_by(span.words)
        ]
        return max(spans, key=self._nearness, default=None)

    @property
    def absence(self) -> float:
        return chance(self.weights.prose_absent, self.signs)

    @property
    def is_seconded(self) -> bool:
        """It is of the kind that was asked for, and its own line has the question's words."""
        span, need = self._found, self.need
        is_apt = need.kind is None or has_shape(span.text, need.kind)
        is_spelled = self.signs["same"] == 1 and doubt_of(span) < _DOUBTED
        is_named = self.signs["nearness"] >= _AROUND and not need.missing_from(self.layout)
        return is_apt and is_spelled and is_named

    @cached_property
    def signs(self) -> Features:
        span, kind = self._found, self.need.kind
        signs = {
            "bias": 1,
            "presence": min(max(self.presence, -6), 6),
            "sureness": log_odds(self.said.sureness),
            "same": self.said.relation(span.words) == "same",
            "length": math.log(len(span.words)),
            "misshapen": kind in SHAPES and not has_shape(span.text, kind),
            "printed": self.passages.printed,
            "nearness": self._nearness(span),
            "nearest": max(map(self.passages.nearness, self.layout.runs)),
        }
        return {name: float(value) for name, value in signs.items()}

    @property
    def _found(self) -> Span:
        assert self.span
        return self.span

    def _nearness(self, span: Span) -> float:
        return max(self.passages.nearness(piece.run) for piece in span.pieces)


def _figures(words: list[str]) -> list[str]:
    return [word for word in words if not word.isalpha()]
