"""What speaks for a span being a leaf's value, beyond what speaks for it being an answer.

Labels are compared by meaning, so that a name in one language finds them in another.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ...grounding.features import Features, features_of
from ...grounding.readings import Said
from ...grounding.shapes import POSTCODE, SHAPES
from ...pages.spans import Span
from ...pages.words import spaced
from ..meanings import Meanings
from .folios import Folio
from .labels import Labeller, Labels, plain, words_in
from .nodes import Leaf
from .offers import offers
from .values import Conventions, convert
from .wanted import Wanted

_UNLIKE, _SAME = 0.35, 0.95  # cosines: of any two labels, and of a label and its translation
_MOST_SUMMED = 300  # figures, among which sums are looked for
_WHOLE = "Total"  # a name that means this asks for a sum, not for its parts
_NUMBER = Leaf(type="number")
_COMPARED = "near", "lead", "above", "heading", "meant"


@dataclass(frozen=True)
class Offer:
    span: Span
    folio: Folio
    features: Features


async def described(
    wanted: Wanted, folios: Sequence[Folio], said: Said, meanings: Meanings, ways: Conventions
) -> list[Offer]:
    """In the document's order."""
    folios = sorted((f for f in folios if f.layout.runs), key=lambda folio: folio.number)
    found = await asyncio.to_thread(lambda: [o for f in folios for o in _on(f, wanted, said, ways)])
    if not found:
        return []
    title = _title(folios[0])
    names = [*wanted.wordings, *wanted.words, wanted.owner.capitalize(), title, _WHOLE]
    names += [_head(wanted)]
    texts = {text for _, labels in found for text in labels.texts} | {*names}
    likeness = await _Likeness.of(meanings, names, sorted(texts))

    def rows() -> list[Offer]:
        for offer, labels in found:
            offer.features.update(_meaning(wanted, labels, likeness, title))
        every = [offer for offer, _ in found]
        _compare(every, wanted, likeness, title, ways)
        _count(every, folios)
        return [Offer(o.span, o.folio, _by_sort(o.features, wanted)) for o in every]

    return await asyncio.to_thread(rows)


@dataclass(frozen=True)
class _Likeness:
    table: Mapping[str, Mapping[str, float]]

    @classmethod
    async def of(cls, meanings: Meanings, names: list[str], texts: list[str]) -> "_Likeness":
        names, texts = list(filter(None, names)), list(filter(None, texts))
        rows = ((await meanings.alike(names, texts) - _UNLIKE) / (_SAME - _UNLIKE)).clip(0, 1)
        pairs = zip(names, rows.tolist(), strict=True)
        return cls({name: dict(zip(texts, row, strict=True)) for name, row in pairs})

    def __call__(self, text: str, *names: str) -> float:
        """From 0 to 1, by the likest of the names."""
        return max((self.table[name][text] for name in names if name and text), default=0)


def _on(folio: Folio, wanted: Wanted, said: Said, ways: Conventions) -> list[tuple[Offer, Labels]]:
    layout, labeller = folio.layout, Labeller(folio.layout)
    order = {run: number for number, run in enumerate(layout.runs)}
    spans = offers(layout, wanted, said, ways)
    spans.sort(key=lambda span: (order[span.pieces[0].run], span.pieces[0].start))
    rows = features_of(spans, layout, wanted.need, {"text": said})
    return [
        (Offer(span, folio, row | _looks(span, folio, labeller.height)), labeller.of(span))
        for span, row in zip(spans, rows, strict=True)
    ]


def _looks(span: Span, folio: Folio, line_height: float) -> Features:
    text, run = span.text, span.pieces[0].run
    digits, words = sum(map(str.isdigit, text)), text.split()
    below = [each.text for each in (run.below, run.below and run.below.below) if each]
    is_code = digits > 0 and len(words) == 1
    return {
        "is.size": math.log(max(run.box.height, 1) / line_height),
        "is.high": 1 - span.box.y0 / max(folio.layout.runs[-1].box.y1, 1),
        "is.line": text == run.text.strip(),
        "is.digits": digits / len(text),
        "is.wordy": digits == 0,
        "is.code": is_code,
        "is.date": bool(SHAPES["date"].search(text)),
        "is.amount": bool(SHAPES["amount"].search(text)),
        "is.short": len(text) < 4,
        "is.word": len(words) == 1 and not is_code,
        "is.long": max(len(words) - 5, 0) ** 0.5,
        "is.lower": fmean(word[0].islower() for word in words),
        "is.parted": any(mark in text for mark in (", ", " - ", " | ", " · ", " • ", " – ")),
        "is.over_address": any(
            POSTCODE.search(each) for each in [run.text[span.pieces[0].end :], *below]
        ),
    }


def _meaning(wanted: Wanted, labels: Labels, like: _Likeness, title: str) -> Features:
    names, owner = wanted.wordings, wanted.owner.capitalize()
    near, above = like(labels.near, *names), like(labels.above, *names)
    near *= 0.8**labels.between
    above *= 0.5 if labels.is_above_taken else 1
    label = labels.near if near >= above else labels.above
    heads = [like(text, owner, *names) * 0.95**at for at, text in enumerate(labels.headings)]
    heading, head = max(heads, default=0), like(label, _head(wanted))
    words = words_in(label)
    covered = [max((like(word, own) for word in words), default=0) for own in wanted.words]
    return {
        "near": near,
        "near.squared": near**2,
        "near.none": not labels.near,
        "near.between": min(labels.between, 3),
        "lead": like(labels.lead, *names),
        "above": above,
        "above.squared": above**2,
        "above.only": above * (not labels.near),
        "above.owner": like(labels.above, owner),
        "heading": heading,
        "heading.headed": heading * head,
        "meant": max(near, above),
        "meant.owner": like(label, owner),
        "meant.head": head,
        "meant.covered": fmean(covered),
        "meant.least": min(covered),
        "meant.pure": fmean([like(word, *wanted.words) for word in words] or [0]),
        "meant.title": max(like(labels.lead, title), like(label, title))
        * _own(wanted, like, title),
        "unlabelled": not (labels.near or labels.above),
        "itself": like(labels.own, *names, owner, _head(wanted)),
        "last_in_row": labels.is_last,
    }


def _compare(
    every: list[Offer], wanted: Wanted, like: _Likeness, title: str, ways: Conventions
) -> None:
    """What only shows beside its rivals."""
    rows = [offer.features for offer in every]
    for name in _COMPARED:
        best = max(row[name] for row in rows)
        for row in rows:
            row[f"{name}.best"] = best * (row[name] >= best - 0.02)
    own, first_page = _own(wanted, like, title), every[0].folio
    for place, (offer, row) in enumerate(zip(every, rows, strict=True)):
        row["first_page"] = offer.folio is first_page
        row["own.early"] = own / (1 + place)
        row["own.size"] = own * row["is.size"]
        row["own.high"] = own * row["is.high"] * row["first_page"]
        row["own.unlabelled"] = own * (row["meant"] < 0.2)
    if wanted.sort == "figure":
        _sums(every, like(wanted.wordings[0], _WHOLE) ** 2, ways)


def _sums(every: list[Offer], whole: float, ways: Conventions) -> None:
    """A total is large, and the sum of other figures. Its parts are not."""
    values = [convert(offer.span.text, _NUMBER, ways) for offer in every]
    cents = [round(100 * abs(float(each.value or 0))) if each else 0 for each in values]
    amounts = [
        n for n, offer in zip(cents, every, strict=True) if n and offer.features["is.amount"]
    ]
    printed = set(list(dict.fromkeys(amounts))[-_MOST_SUMMED:])
    sums = {(a, a + b) for a in printed for b in printed if a != b and a + b in printed}
    parts, totals = {a for a, _ in sums}, {total for _, total in sums}
    greater = {a for a, total in sums if 2 * a > total}
    largest = max(amounts, default=0) or 1
    for offer, value in zip(every, cents, strict=True):
        signs = {
            "sum": value in totals,
            "part": value in parts,
            "greater_part": value in greater,
            "largest": value == largest,
            "share": value / largest if value <= largest else 0,
        }
        offer.features.update(signs | {f"whole.{name}": whole * n for name, n in signs.items()})


def _count(every: list[Offer], folios: Sequence[Folio]) -> None:
    """A document repeats what it is about, and who it is from."""
    text = spaced(" ".join(run.text for folio in folios for run in folio.layout.runs))
    counts = Counter[str]()
    for offer in every:
        if (words := f" {' '.join(offer.span.words)} ") not in counts:
            counts[words] = text.count(words)
        offer.features["repeats"] = math.log(min(counts[words], 4) or 1)


def _by_sort(features: Features, wanted: Wanted) -> Features:
    """Each has a weight that all sorts of value share, and one for this sort."""
    shared = {name: float(value) for name, value in features.items() if value}
    return shared | {f"{wanted.sort}:{name}": value / 2 for name, value in shared.items()}


def _head(wanted: Wanted) -> str:
    """What a section's own label for it would be: "Name", under the heading "Seller"."""
    return "Name" if wanted.sort == "other" and len(wanted.words) == 1 else wanted.words[-1].title()


def _own(wanted: Wanted, like: _Likeness, title: str) -> float:
    """How far it is the document's own, as a bare "date" is, or "order number" on an order."""
    return like(wanted.owner.capitalize(), title) if wanted.owner else 1


def _title(folio: Folio) -> str:
    runs = [run for run in folio.layout.runs if plain(run.text)]
    return plain(max(runs, key=lambda run: run.box.height).text) if runs else ""
