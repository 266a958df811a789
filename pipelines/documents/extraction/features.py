"""What speaks for a span being a leaf's value, beyond what speaks for it being an answer."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ...grounding.amounts import sums_among
from ...grounding.features import features_of
from ...grounding.readings import Said
from ...grounding.shapes import POSTCODE, SHAPES
from ...grounding.weights import Features
from ...meanings import Meanings
from ...pages.spans import Span
from ...pages.words import Run, spaced, tokens_of
from .folios import Folio
from .labels import Labeller, Labels, plain, words_in
from .likeness import Likeness
from .nodes import Leaf
from .offers import offers
from .values import Conventions, convert
from .wanted import Wanted

_NAMED = 0.3  # the likeness from which a label has to do with a name
_TITLES = 3
_ONLINE = re.compile(r"(?:(?<=@)|(?<=www\.))[\w-]+")  # a name on the internet
_NUMBER = Leaf(type="number")
_COMPARED = "near", "lead", "above", "heading", "meant", "meant.beyond_head"
_OF_THE_DOCUMENT = (
    "is.early",
    "is.size",
    "is.top",
    "is.high",
    "is.in_title",
    "repeats",
    "unlabelled",
)
_OF_THE_SENDER = (
    "is.size",
    "is.top",
    "is.high",
    "repeats",
    "is.online",
    "is.part",
    "is.over_contact",
)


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
    labels = (labels for _, labels in found)
    likeness = await Likeness.of(wanted, _titles(folios[0]), labels, meanings)

    def rows() -> list[Offer]:
        for offer, labels in found:
            offer.features.update(likeness.features(labels))
        every = [offer for offer, _ in found]
        _count(every, folios)
        _compare(every, likeness)
        if wanted.sort == "figure":
            _sums(every, likeness.whole, ways)
        return [Offer(o.span, o.folio, _by_sort(o.features, wanted)) for o in every]

    return await asyncio.to_thread(rows)


def _on(folio: Folio, wanted: Wanted, said: Said, ways: Conventions) -> list[tuple[Offer, Labels]]:
    layout, labeller = folio.layout, Labeller(folio.layout)
    order = {run: number for number, run in enumerate(layout.runs)}
    spans = offers(layout, wanted, said, ways)
    spans.sort(key=lambda span: (order[span.pieces[0].run], span.pieces[0].start))
    rows = features_of(spans, layout, wanted.need, {"text": said})
    return [
        (Offer(span, folio, row | _looks(span, folio, labeller)), labeller.of(span))
        for span, row in zip(spans, rows, strict=True)
    ]


def _looks(span: Span, folio: Folio, labeller: Labeller) -> Features:
    text, run = span.text, span.pieces[0].run
    digits, words = sum(map(str.isdigit, text)), text.split()
    rest, below = run.text[span.pieces[-1].end :], [each.text for each in _under(run, 6)]
    is_small = run.size < 1.2 * labeller.size
    is_code = digits > 0 and len(words) == 1
    return {
        "is.size": math.log(run.size / labeller.size),
        "is.high": 1 - span.box.y0 / max(folio.layout.runs[-1].box.y1, 1),
        "is.line": text == run.text.strip(),
        "is.digits": digits / len(text),
        "is.wordy": digits == 0,
        "is.code": is_code,
        "is.date": bool(SHAPES["date"].search(text)),
        "is.amount": bool(SHAPES["amount"].search(text)),
        "is.percent": "%" in text + rest[:2],
        "is.short": len(text) < 4,
        "is.word": len(span.words) == 1 and not is_code,
        "is.long": max(len(words) - 5, 0) ** 0.5,
        "is.lower": fmean(word[0].islower() for word in words),
        "is.parted": any(mark in text for mark in (", ", " - ", " | ", " · ", " • ", " – ")),
        "is.part": not span.pieces[0].start and bool(POSTCODE.search(rest)),
        "is.postcode": bool(POSTCODE.search(run.text))
        and digits > 1
        and len(text) < 10
        and is_small,
        "is.in_address": bool(POSTCODE.search(run.text[: span.pieces[-1].end + 8])),
        "is.over_address": any(map(POSTCODE.search, [rest, *below[:2]])),
        "is.over_contact": any(map(_ONLINE.search, below)),
        "is.first_line": labeller.is_first(run),
        "is.dotted": text.endswith("."),
    }


def _under(run: Run, most: int) -> list[Run]:
    return [run.below, *_under(run.below, most - 1)] if run.below and most else []


def _compare(every: list[Offer], likeness: Likeness) -> None:
    """What only shows beside its rivals, or beside what the leaf's name suggests."""
    rows = [offer.features for offer in every]
    for name in _COMPARED:
        best = max(row[name] for row in rows)
        for row in rows:
            row[f"{name}.best"] = best * (row[name] >= best - 0.02)
    for place, (offer, row) in enumerate(zip(every, rows, strict=True)):
        row["first_page"] = offer.folio is every[0].folio
        row["is.in_title"] = plain(offer.span.pieces[0].run.text) in likeness.titles[:2]
        row["is.early"] = 1 / (1 + place)
        row["is.top"] = row["is.high"] ** 4 * row["first_page"]
        row["cut.labelled"] = row.get("cut.start", 0) * row["near"]
        if row["is.code"] and likeness.wanted.sort == "code":  # whole, whatever stands beside it
            row |= dict.fromkeys(("cut.start", "cut.end", "cut.labelled"), 0)
        row["text.certain"] = row.get("text.same", 0) * row.get("text.sureness", 0) ** 4
        row["own"] = likeness.own
        row["looks"] = sum(like * row[f"is.{kind}"] for kind, like in likeness.looks.items())
        row |= {f"own.{name}": likeness.own * row[name] for name in _OF_THE_DOCUMENT}
        row |= {f"side.{name}": likeness.side * row[name] for name in _OF_THE_SENDER}


def _sums(every: list[Offer], whole: float, ways: Conventions) -> None:
    """A total is large, and the sum of other figures. Its parts are not."""
    values = [convert(offer.span.text, _NUMBER, ways) for offer in every]
    cents = [round(100 * abs(float(each.value or 0))) if each else 0 for each in values]
    amounts = [
        n for n, offer in zip(cents, every, strict=True) if n and offer.features["is.amount"]
    ]
    sums = sums_among(amounts)
    parts, totals = {a for a, _ in sums}, {total for _, total in sums}
    greater = {a for a, total in sums if 2 * a > total and total % 100}
    uneven = max((n for n in amounts if n % 100), default=-1)  # a round sum may be a limit, or cash
    largest = max(amounts, default=0) or 1
    named = (n for n, each in zip(cents, every, strict=True) if each.features["meant"] > _NAMED)
    largest_named = max(named, default=-1)
    for offer, value in zip(every, cents, strict=True):
        signs = {
            "sum": value in totals,
            "part": value in parts,
            "greater_part": value in greater,
            "largest": value == largest,
            "largest_named": value == largest_named,
            "largest_uneven": value == uneven,
            "share": value / largest if value <= largest else 0,
        }
        for name, sign in signs.items():
            offer.features.update({f"whole.{name}": whole * sign, name: (1 - whole) * sign})


def _count(every: list[Offer], folios: Sequence[Folio]) -> None:
    """A document repeats what it is about, and who it is from."""
    printed = " ".join(run.text for folio in folios for run in folio.layout.runs)
    text, online = spaced(printed), "".join(tokens_of(" ".join(_ONLINE.findall(printed))))
    counts = Counter[str]()
    for offer in every:
        if (words := f" {' '.join(offer.span.words)} ") not in counts:
            counts[words] = text.count(words)
        offer.features["repeats"] = math.log(min(counts[words], 4) or 1)
        own = [word for word in offer.span.words if len(word) > 2 and word.isalpha()]
        offer.features["is.online"] = bool(own) and own[0] in online


def _by_sort(features: Features, wanted: Wanted) -> Features:
    """Each has a weight that all sorts of value share, and one for this sort."""
    shared = {name: float(value) for name, value in features.items() if value}
    return shared | {f"{wanted.sort}:{name}": value / 2 for name, value in shared.items()}


def _titles(folio: Folio) -> list[str]:
    texts = (plain(run.text) for run in sorted(folio.layout.runs, key=lambda run: -run.size))
    lines = list(dict.fromkeys(text for text in texts if len(text) > 4))[:_TITLES]
    words = [word.capitalize() for line in lines for word in words_in(line)[:2] if len(word) > 4]
    return list(dict.fromkeys([*lines, *words]))
