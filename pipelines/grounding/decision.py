"""From the readings of one question to its answer, its status and the chance that it is right."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..pages.matcher import is_like
from ..pages.spans import Span
from ..pages.words import Layout
from ..types import Status
from .features import Features
from .needs import Need
from .ranking import Candidate, described, ranked
from .readings import Said
from .shapes import has_shape
from .weights import Weights, chance, log_odds

_PAGE_LINES = 12  # with more, an image is a document, which labels its values


@dataclass(frozen=True)
class Decision:
    status: Status
    text: str
    confidence: float
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Case:
    """All that is known of one question."""

    layout: Layout
    need: Need
    zoom: Said  # the model's answer from the pixels
    text: Said  # and from the page's text
    presence: float  # its log-odds that the answer is written there
    weights: Weights

    def decide(self) -> Decision:
        if not self.need.may_be_printed:
            return self.guessed(max(self.zoom, self.text, key=lambda said: said.sureness))
        absent = chance(self.weights.absent, self.signs)
        if self.may_be_absent and absent >= self.weights.absent_from:
            return Decision("not_found", "", absent)
        if self.best is None or self.is_beyond_the_text:
            return self.guessed(self.zoom if self.zoom.words else self.text)
        return self.printed(self.best)

    def printed(self, best: Candidate) -> Decision:
        right = chance(self.weights.right, self.signs)
        is_verified = self.is_seconded and right >= self.weights.verified_from
        status = "verified" if is_verified else "unverified"
        return Decision(status, best.span.text, right, (best.span,))

    @cached_property
    def candidates(self) -> list[Candidate]:
        readings = {"zoom": self.zoom, "text": self.text}
        return ranked(described(self.layout, self.need, readings), self.weights.choose)

    @cached_property
    def best(self) -> Candidate | None:
        """No span wins by its looks alone, nor against two readers that give the same value."""
        standing = [each for each in self.candidates if self._has_grounds(each)]
        agreed = [each for each in standing if each.has("zoom.same") and each.has("text.same")]
        if agreed and self.need.kind is None:
            return agreed[0]
        if agreed and agreed[0].has("shape"):
            standing = [each for each in standing if each.has("zoom")]
        return standing[0] if standing else None

    @property
    def is_seconded(self) -> bool:
        """By two of three ways: the pixels, the page's text, and the label beside it."""
        best = self.best
        return best is not None and best.has("zoom") + best.has("text") + (best.label == 1) >= 2

    @property
    def is_beyond_the_text(self) -> bool:
        """Whether the model saw what OCR missed or misread, or what is not written at all."""
        if not self.zoom.words or any(each.has("zoom.same") for each in self.candidates):
            return False
        kind, best = self.need.kind, self.best
        if best and best.has("zoom.part") and best.has("shape.strict"):
            return False
        if self.zoom.relation(self.text.words) == "same":
            return kind is None or has_shape(self.zoom.text, kind)
        if best and (best.has("zoom") or best.has("text.figure") or best.label == 1):
            return False
        return self._chance_of(self.zoom) > chance(self.weights.right, self.signs)

    @property
    def may_be_absent(self) -> bool:
        """An open question that gets plain words which are not on the page is about looks."""
        is_quoted = any(each.has("zoom.same") or each.has("zoom.near") for each in self.candidates)
        has_figure = any(map(str.isdigit, self.zoom.text))
        is_about_print = self.need.kind is not None or is_quoted or has_figure
        return self.need.way == "printed" and is_about_print

    @cached_property
    def signs(self) -> Features:
        """What tells whether there is an answer, and whether the best span is it."""
        need, best = self.need, self.best
        has = best.has if best else lambda feature: 0
        printed = {token.text for token in self.layout.tokens}
        missing = [cue for cue in need.particulars if not any(is_like(w, cue) for w in printed)]
        is_strict = need.kind not in (None, "name", "number")
        is_document = len(self.layout.runs) > _PAGE_LINES
        signs = {
            "bias": 1,
            "presence": min(max(self.presence, -6), 6),
            "share": log_odds(best.share if best else 0),
            "length": math.log(len(best.span.text)) if best else 0,
            "zoom": has("zoom"),
            "zoom.same": has("zoom.same"),
            "zoom.near": has("zoom.near"),
            "zoom.sureness": self.zoom.sureness,
            "text": has("text"),
            "text.same": has("text.same"),
            "text.sureness": self.text.sureness,
            "agreement": self.zoom.relation(self.text.words) is not None,
            "label": best.label if best else 0,
            "label.other": has("label.other") * is_document,
            "misshapen": need.kind is not None and not has("shape"),
            "no_such_value": is_strict and not any(each.has("shape") for each in self.candidates),
            "shaped": is_strict and has("shape"),
            "missing": bool(missing),
            "missing.in_document": bool(missing) and is_document,
            "missing.of_figure": bool(missing) and need.kind not in (None, "name"),
        }
        return {name: float(value) for name, value in signs.items()}

    def _has_grounds(self, candidate: Candidate) -> bool:
        is_read = candidate.has("zoom") or candidate.has("text")
        if self.need.way == "counted":  # a 3 somewhere on the page is no proof of three items
            return bool(is_read and candidate.label)
        is_shaped = candidate.has("shape") and self.need.kind not in ("name", "number")
        return bool(is_read or candidate.label or is_shaped)

    def guessed(self, said: Said) -> Decision:
        near = self.best if self.need.may_be_printed else None
        spans = (near.span,) if near and said.relation(near.span.words) else ()
        return Decision("unverified", said.text, self._chance_of(said), spans)

    def _chance_of(self, said: Said) -> float:
        return chance(self.weights.guess, said.signs)
