"""One printed value: located by its label, read by the model, and judged by both."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ...grounding import Evidence
from ...grounding.choices import in_place_of
from ...grounding.page_text import BRIEF, MOST_CHARACTERS, PageText, row_texts
from ...grounding.ranking import Candidate, ranked
from ...grounding.readings import Said
from ...grounding.weights import Features, Linear, chance, log_odds
from ...pages.words import Run
from .dossier import Dossier
from .features import Offer, described
from .folios import Folio
from .nodes import Leaf
from .results import Field
from .values import Conventions, Value, convert
from .wanted import Wanted, query_for

WEIGHTS = Path(__file__).with_name("weights.json")

_OVERLAP = 6  # rows that a long page's parts share, so that a value keeps its label
_MET = 0.5  # the cosine, beyond their head, at which a label says what a name does
_CLEARLY = 0.1  # how much likelier a span must be one field's value than another's
_OUTBID = 0.15  # the chance that the other is absent. Mostly it is printed elsewhere.
_COIN = 0.5  # the chance of a reading where nothing decides between two


@dataclass(frozen=True)
class Weights:
    """The fitted numbers, which benchmarks/fit_fields.py writes."""

    rank: Linear  # of spans, before the model has read and after
    right: Linear  # the log-odds that the best span is the value, if there is one
    absent: Linear  # that the document holds none
    verified_from: float
    absent_from: float


@cache
def fitted() -> Weights:
    return Weights(**json.loads(WEIGHTS.read_text()))


@dataclass(frozen=True)
class FieldCase:
    """All that is known of one leaf."""

    wanted: Wanted
    offers: Sequence[Offer]
    said: Said  # the model's answer from the text around the likeliest span
    presence: float  # its log-odds that the answer is written there
    conventions: Conventions
    weights: Weights

    def decide(self) -> Field:
        return replace(self._decide(), readings={"text": self.said})

    def _decide(self) -> Field:
        if not self.candidates or self.absence >= self.weights.absent_from:
            return Field(None, "not_found", self.absence)
        span, right = self.best.span, chance(self.weights.right, self.signs) * (1 - self.absence)
        value = self.value
        is_verified = value.is_sure and self.is_seconded and right >= self.weights.verified_from
        folio = next(each.folio for each in self.offers if each.span is span)
        if choice := in_place_of(span, folio.layout, self.wanted.name):
            is_verified, right = False, right * choice.doubt
            if ticked := convert(choice.span.text, self.wanted.leaf, self.conventions):
                span, value = choice.span, ticked
        status = "verified" if is_verified else "unverified"
        right *= 1 if value.is_sure else _COIN
        return Field(value.value, status, right, folio.evidence(span))

    @cached_property
    def candidates(self) -> list[Candidate]:
        return ranked([(each.span, each.features) for each in self.offers], self.weights.rank)

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def value(self) -> Value:
        value = convert(self.best.span.text, self.wanted.leaf, self.conventions)
        assert value, "only what converts is offered"
        return value

    @property
    def absence(self) -> float:
        return chance(self.weights.absent, self.signs)

    @property
    def is_seconded(self) -> bool:
        """Whether the model read the value that the page's labels lead to."""
        return bool(self.best.has("text.same") or self.best.has("text.part"))

    @cached_property
    def signs(self) -> Features:
        """What tells whether there is a value, and whether the best span is it."""
        sort = self.wanted.sort
        signs: Features = {"bias": 1, sort: 1, "presence": min(max(self.presence, -6), 6)}
        if not self.candidates:
            return signs | {"no_such_value": 1}
        best = self.best
        is_ocr = best.span.pieces[0].run.source == "ocr"
        # A due date is not the document's own, and its label should say more than "Date".
        particular = (sort in ("date", "code")) * (1 - best.has("own"))
        unmet = 1 - min(max(best.has("meant.beyond_head"), 0) / _MET, 1)
        signs |= {
            "own": best.has("own"),
            "particular": particular,
            "particular.unmet": particular * unmet,
            "particular.bare": particular * best.has("meant.head") ** 2,
            "particular.early": particular * best.has("is.early"),
        }
        signs |= {name: best.has(name) for name in _SIGNS}
        signs |= {
            "share": log_odds(best.share),
            "rivals": len(self.candidates) ** -0.5,
            "text.sureness": self.said.sureness,
            "text.sure": self.said.sureness * self.is_seconded,
            "rivalled": any(each.has("text.same") for each in self.candidates[1:]),
            "bare": not self.wanted.owner,
            "ocr": is_ocr,
            "ocr.words": is_ocr and sort not in ("figure", "date"),
            "ocr.lines": is_ocr and len(best.span.pieces) - 1,
            "any_label": max(each.features.get("meant", 0) for each in self.offers),
            f"{sort}:meant": best.has("meant"),
        }
        return {name: float(value) for name, value in signs.items()}


_SIGNS = "meant", "meant.owner", "meant.least", "meant.covered", "meant.pure", "own.title", "lead"
_SIGNS += "heading", "heading.headed", "above.owner", "unlabelled", "label.exact", "shape"
_SIGNS += "meant.beyond_head", "own.bare", "side", "side.is.top", "looks"
_SIGNS += "text", "text.same", "own.is.early", "whole.largest", "is.over_address", "repeats"


def outbid(leaves: Sequence[Wanted], fields: Mapping[Leaf, Field]) -> dict[Leaf, Field]:
    """One printed date, number or name is not two fields. One amount may well be."""
    own = {w.leaf: fields[w.leaf] for w in leaves if w.sort in ("date", "code", "name")}
    best: dict[tuple[Evidence, ...], float] = {}
    for field in own.values():
        best[field.evidence] = max(best.get(field.evidence, 0), field.confidence)
    return {
        leaf: Field(None, "not_found", _OUTBID)
        for leaf, field in own.items()
        if field.status == "unverified"
        and field.evidence
        and field.confidence < best[field.evidence] - _CLEARLY
    }


async def located(wanted: Wanted, dossier: Dossier, said: Said) -> list[Offer]:
    folios = await dossier.folios(query_for(wanted.leaf))
    return await described(wanted, folios, said, dossier.meanings, dossier.conventions)


async def passage_for(wanted: Wanted, dossier: Dossier) -> str:
    """The text that the model is given: that around the span which its label speaks for most."""
    if not (offers := await located(wanted, dossier, Said("", 0))):
        return ""
    spans = [(each.span, each.features) for each in offers]
    best = (await asyncio.to_thread(ranked, spans, fitted().rank))[0].span
    return _part_with(best.pieces[0].run, next(e.folio for e in offers if e.span is best))


async def case_of(wanted: Wanted, passage: str, dossier: Dossier) -> FieldCase:
    said, presence, offers = Said("", 0), 0.0, []
    if passage:
        text = PageText(passage, wanted.asked, dossier.ask, BRIEF)
        said = await text.answer()
        presence = await text.presence(said.has_probabilities)
        offers = await located(wanted, dossier, said)
    return FieldCase(wanted, offers, said, presence, dossier.conventions, fitted())


def _part_with(run: Run, folio: Folio) -> str:
    """A long page is always cut at the same rows, so that its fields share their prompts' start."""
    rows, own = row_texts(folio.layout), folio.layout.row_of[run]
    start = 0
    while True:
        end, room = start + 1, MOST_CHARACTERS - len(rows[start])
        while end < len(rows) and (room := room - len(rows[end]) - 1) >= 0:
            end += 1
        if own < end:
            return "\n".join(rows[start:end])
        start = max(end - _OVERLAP, start + 1)
