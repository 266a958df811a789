"""From the readings of one question to its answer, its status and the chance that it is right."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..pages.spans import Span
from ..pages.words import Layout
from ..types import Status
from .choices import in_place_of
from .needs import Need
from .ranking import Candidate, described, ranked
from .readings import Said, is_figure
from .shapes import SHAPES
from .weights import Features, Weights, capped, chance, log_odds

READERS = "zoom", "text"
_PAGE_LINES = 12  # with more, an image is a document, which labels its values


@dataclass(frozen=True)
class Decision:
    status: Status
    text: str
    confidence: float
    spans: tuple[Span, ...] = ()
    readings: Mapping[str, Said] = field(default_factory=dict, compare=False)  # by reader

    def as_ticked(self, layout: Layout, question: str) -> "Decision":
        if not (self.spans and (choice := in_place_of(self.spans[0], layout, question))):
            return self
        span, doubt = choice
        text = self.text if span is self.spans[0] else span.text
        return Decision("unverified", text, self.confidence * doubt, (span,), self.readings)


@dataclass(frozen=True)
class Case:
    """All that is known of one question."""

    layout: Layout
    need: Need
    zoom: Said  # the model's answer from the pixels
    text: Said  # and from the page's text
    presence: float  # its log-odds that the answer is written there
    weights: Weights
    is_pointed_at: bool = False  # by a caller's box, so that it is there

    def decide(self) -> Decision:
        if not self.need.may_be_printed:
            return self.guessed(max(self.zoom, self.text, key=lambda said: said.sureness))
        if self.best is None or self.is_beyond_the_text:
            answer = self.guessed(self.zoom if self.zoom.words else self.text)
        else:
            answer = self.printed(self.best)
        # Whichever is likelier to be right. But a doubtful answer beats a doubtful refusal.
        is_refused = self.absence >= max(answer.confidence, self.weights.absent_from)
        return Decision("not_found", "", self.absence) if is_refused else answer

    def printed(self, best: Candidate) -> Decision:
        right = chance(self.weights.right, self.signs) * (1 - self.absence)
        is_proved = self.is_seconded and not self.need.is_of_another(self.layout)
        status = "verified" if is_proved and right >= self.weights.verified_from else "unverified"
        return Decision(status, best.span.text, right, (best.span,))

    @property
    def absence(self) -> float:
        """The chance that the page holds no answer."""
        is_doubted = self.layout.runs or self.presence < 0  # OCR can't read every hand or script
        return chance(self.weights.absent, self.signs) if is_doubted and self.may_be_absent else 0

    @cached_property
    def candidates(self) -> list[Candidate]:
        readings = {"zoom": self.zoom, "text": self.text}
        return ranked(described(self.layout, self.need, readings), self.weights.choose)

    @cached_property
    def best(self) -> Candidate | None:
        """No span wins by its looks alone, nor against two readers that give the same value."""
        standing = self._standing
        if agreed := self._agreed:
            kin = [each for each in standing if each is agreed or self.refines(each, agreed)]
            is_apt = self.need.kind is None or agreed.has("label.exact") == 1
            if is_apt or any(each.has("shape") for each in kin):
                standing = kin
        return standing[0] if standing else None

    @property
    def is_seconded(self) -> bool:
        """By both readers. Or by one and the label, if the other gives no rival value."""
        if (best := self.best) is None:
            return False
        backing = [r for r in READERS if best.has(f"{r}.same") or best.has(f"{r}.part")]
        is_spelled = "zoom" in backing or best.span.pieces[0].run.source == "text_layer"
        if is_spelled and not is_figure(best.span.text):  # no letter rests on OCR alone
            backing = [reader for reader in READERS if best.has(reader)]
        is_labelled = best.label == best.has("label.exact") == 1 and not self._is_rivalled
        return len(backing) + is_labelled >= 2

    @property
    def is_beyond_the_text(self) -> bool:
        """Whether the model saw what OCR missed or misread, or what is not written at all."""
        if not self.zoom.words or any(each.has("zoom.same") for each in self.candidates):
            return False
        best = self.best
        if best and best.has("zoom.part") and best.has("shape.strict"):
            return False
        if self.need.is_scene and best and best.has("zoom.part"):
            return True
        if self.zoom.relation(self.text.words) == "same":
            return True
        if best and (best.has("zoom") or best.has("text.figure") or best.label == 1):
            return False
        return self._chance_of(self.zoom) > chance(self.weights.right, self.signs)

    @property
    def may_be_absent(self) -> bool:
        """An open question that gets plain words which are not on the page is about looks."""
        is_labelled = self._agreed and self._agreed.has("label.exact") == 1
        if self.need.way != "printed" or self.is_pointed_at or is_labelled:
            return False
        is_quoted = any(each.has("zoom.same") or each.has("zoom.near") for each in self.candidates)
        is_plain = bool(self.zoom.words) and not any(map(str.isdigit, self.zoom.text))
        return self.need.kind is not None or is_quoted or not is_plain

    @cached_property
    def signs(self) -> Features:
        """What tells whether there is an answer, and whether the best span is it."""
        need, best = self.need, self.best
        has = best.has if best else lambda feature: 0
        missing = need.missing_from(self.layout)
        is_strict = need.kind not in (None, "name", "number")
        is_words = best is None or not is_figure(best.span.text)
        is_document = len(self.layout.runs) > _PAGE_LINES and not need.is_scene
        signs = {
            "bias": 1,
            "presence": capped(self.presence),
            "share": log_odds(
                best.share / (sum(e.share for e in self._standing) or 1) if best else 0
            ),
            "words": is_words,
            "words.unseen": is_words and not has("zoom.same"),  # OCR alone vouches for the letters
            "seconded": self.is_seconded,
            "agreed": best is not None and best is self._agreed,
            "rivalled": self._is_rivalled,
            "label.exact": has("label.exact"),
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
            "scene": need.is_scene,
            "scene.sureness": need.is_scene * (self.zoom.sureness + self.text.sureness),
            "missing": bool(missing),
            "missing.in_document": bool(missing) and is_document,
            "missing.of_figure": bool(missing) and need.kind not in (None, "name"),
        }
        return {name: float(value) for name, value in signs.items()}

    @cached_property
    def _standing(self) -> list[Candidate]:
        return [each for each in self.candidates if self._has_grounds(each)]

    @cached_property
    def _agreed(self) -> Candidate | None:
        both = (each for each in self._standing if each.has("zoom.same") and each.has("text.same"))
        return next(both, None)

    @cached_property
    def _is_rivalled(self) -> bool:
        """Whether a reader gave another printed value of the right kind."""
        dissenting = [reader for reader in READERS if not (self.best and self.best.has(reader))]
        rivals = (
            each for each in self.candidates for reader in dissenting if each.has(f"{reader}.same")
        )
        return any(self.need.kind is None or each.has("shape") for each in rivals)

    def refines(self, other: Candidate, agreed: Candidate) -> bool:
        """It completes the value, or drops what was not asked for: the time after a date."""
        kind, text = self.need.kind, agreed.span.text
        if other.has("text.more"):
            return kind in ("name", "address")
        if not (kind and other.has("text.part") and other.has("shape")):
            return False
        before, _, after = text.partition(other.span.text)
        if kind in ("amount", "number"):
            return not any(map(str.isdigit, before)) and not any(map(str.isalnum, after))
        return kind not in SHAPES or len(SHAPES[kind].findall(text)) == 1

    def _has_grounds(self, candidate: Candidate) -> bool:
        is_read = candidate.has("zoom") or candidate.has("text")
        if self.need.way == "counted":  # a 3 somewhere on the page is no proof of three items
            return bool(is_read and candidate.label)
        if self.need.is_scene and not candidate.has("shape.strict"):  # a line there is no unit
            is_read = any(candidate.has(f"{reader}.in_scene") for reader in READERS)
        is_shaped = candidate.has("shape") and self.need.kind not in ("name", "number")
        return bool(
            is_read or ((candidate.label or is_shaped) and not candidate.has("holds.colon"))
        )

    def guessed(self, said: Said) -> Decision:
        near = self.best if self.need.may_be_printed else None
        spans = (near.span,) if near and said.relation(near.span.words) else ()
        return Decision("unverified", said.text, self._chance_of(said) * (1 - self.absence), spans)

    def _chance_of(self, said: Said) -> float:
        return chance(self.weights.guess, said.signs)
