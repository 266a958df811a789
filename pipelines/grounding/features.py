"""What speaks for a span being the answer, as named numbers. None knows a kind of document."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise, takewhile

from babel.numbers import is_currency

from ..pages.matcher import FUNCTION_WORDS, is_like
from ..pages.spans import Span
from ..pages.words import Layout, Run, Token
from .amounts import compare_amounts, figure_of
from .kinds import Looks
from .needs import Need
from .readings import Relation, Said, is_figure
from .shapes import SHAPES, ends_as_firm
from .weights import Features

_LABEL_WORDS = 6
_SLIGHT = 0.05  # a doubt
_TOTAL_LABELS = frozenset(["total", "amount", "grand", "final", "due", "payable", "pay", "bill"])
_SHORT_FORMS = {"number": ("no", "nr"), "phone": ("tel",), "amount": ("amt",), "quantity": ("qty",)}


def features_of(
    spans: Sequence[Span], layout: Layout, need: Need, readings: Mapping[str, Said]
) -> list[Features]:
    if not spans:
        return []
    on_page = _describer(layout, need)
    relations = {reader: _relations(said, spans) for reader, said in readings.items()}
    rows = [
        _agreement(span, readings, {reader: own[at] for reader, own in relations.items()}, need)
        | on_page(span)
        for at, span in enumerate(spans)
    ]
    _compare(spans, rows)
    if need.kind == "amount":
        compare_amounts(spans, rows, layout, need)
    return [{name: float(value) for name, value in row.items() if value} for row in rows]


@lru_cache(8)  # each reading of a page has it ranked again
def _describer(layout: Layout, need: Need) -> Callable[[Span], Features]:
    page, looks = _Page(layout, need), Looks(layout, need)
    return cache(lambda span: page.label(span) | looks.of(span) | page.form(span))


def doubt_of(span: Span) -> float:
    """OCR's, of its characters. It is 0 in a text layer."""
    sureness = math.prod(each for run, *at in span.pieces for each in run.sureness_of(*at))
    return math.log1p((1 - sureness) / _SLIGHT)


def _relations(said: Said, spans: Sequence[Span]) -> list[Relation | None]:
    """A figure that the page prints is no misreading of another: 45.35 says nothing for 45.34."""
    relations: list[Relation | None] = [said.relation(span.words) for span in spans]
    if "same" in relations and is_figure(said.text):
        return [None if each == "near" else each for each in relations]
    return relations


def _agreement(
    span: Span, readings: Mapping[str, Said], relations: Mapping[str, Relation | None], need: Need
) -> Features:
    features: Features = {}
    for reader, said in readings.items():
        if relation := relations[reader]:
            short, long = sorted(len("".join(words)) for words in (span.words, said.words))
            features |= {
                reader: 1,
                f"{reader}.{relation}": 1,
                f"{reader}.figure": need.kind in SHAPES and relation != "near",
                f"{reader}.in_scene": need.is_scene and relation in ("same", "near"),
                f"{reader}.share": short / long,
                f"{reader}.sureness": said.sureness,
            }
    return features or {"unread": need.kind in (None, "name", "number")}


def _compare(spans: Sequence[Span], rows: list[Features]) -> None:
    """Of the values that have the right shape and are labelled, the last and the largest."""
    rivals = [i for i, row in enumerate(rows) if row.get("shape") and row["label"]]
    amounts = {i: figure_of(spans[i]) for i in rivals}
    lowest = max((spans[i].box.y0 for i in rivals), default=0)
    largest = max(amounts.values(), default=0)
    for i in rivals:
        rows[i]["label.last"] = spans[i].box.y1 > lowest
        rows[i]["label.largest"] = amounts[i] == largest > 0


class _Page:
    def __init__(self, layout: Layout, need: Need) -> None:
        self._layout, self._need = layout, need
        self._over = {run.below: run for run in layout.runs if run.below}
        self._beside, self._heads = cache(self._level_with), cache(layout.heading)
        self._cues = cache(self._cues_like)

    def label(self, span: Span) -> Features:
        """How much of the question's subject stands before it, above it, and in it."""
        first, subject = span.pieces[0], self._need.subject
        own = {token for piece in span.pieces for token in piece.tokens}
        row = [token for token in self._beside(first.run) if token not in own]
        left = [
            t
            for t in row
            if t.box.x0 < first.box.x0 and (t.run is not first.run or t.end <= first.start)
        ]
        label, over = _last_words(left), self._over.get(first.run)
        above = over.tokens if over else []
        in_row, in_head = self._named(row) & subject, self._named(self._heads(first.run)) & subject
        count = len(subject) or 1
        says_total = self._need.is_for_total and any(is_like(t.text, "total") for t in label)
        return {
            "label": len(self._named(label) & subject) / count,
            "label.exact": len(subject & {t.text for t in (*label, *above)}) / count,
            "label.alone": self._purity(label),
            "label.other": bool(label) and not self._named(label) & subject,
            "label.above": len(self._named(above) & subject) / count * self._purity(above),
            "label.around": len(in_row | in_head | (self._named(above) & subject)) / count,
            "label.setting": bool(self._named(row + above) & self._need.setting),
            "label.itself": self._purity(list(own)) == 1,
            "label.shortened": sum(_is_shortened(cue, label) for cue in subject) / count,
            "label.parted": bool(label) and _has_figure(left, label[-1]),
            "label.whole": any(token.text in subject for token in label),
            "total.label": says_total,
            "total.alone": self._need.is_for_total and _share(label, _TOTAL_LABELS),
            "total.of": says_total and _names_a_part(label),
            "label.alike": bool(self._named(label) & subject)
            and _is_alike(label[0].run, first.run),
            "label.holds_setting": bool(self._named(own) & self._need.setting),
        }

    def form(self, span: Span) -> Features:
        """Whether it begins and ends where a value would."""
        if self._need.is_scene:
            return {}
        first, last = span.pieces[0], span.pieces[-1]
        before, after = first.run.text[: first.start].strip(), last.run.text[last.end :].strip()
        over, runs = self._over.get(first.run), [piece.run for piece in span.pieces]
        heights = [run.box.height or 1 for run in runs]
        is_words = self._need.kind not in SHAPES
        goes_on = not before and bool(over and over.text.endswith(","))
        is_whole = self._need.is_for_firm and ends_as_firm(span.text)  # as under "Yours truly,"
        return {
            "cut.start": is_words and any(map(str.isalnum, before)) and before[-1] not in ":\uff1a",
            "cut.end": is_words and any(map(str.isalnum, after)) and after[0] not in "(\uff08",
            "cut.comma_before": goes_on and not is_whole,
            "cut.comma_after": after == "," and last.run.below is not None,
            "cut.colon": after[:1] in (":", "\uff1a"),
            "holds.colon": is_words and ":" in span.text,
            "holds.aside": span.text.endswith(")") and any(map(str.isdigit, span.text[-6:])),
            "holds.prose": min(sum(word in FUNCTION_WORDS for word in span.words), 4),
            "joins": self._need.kind != "address"
            and any(a.is_level_with(b) for a, b in pairwise(runs)),
            "wraps": self._need.kind != "address"
            and any(a.wraps_to is not b for a, b in pairwise(runs)),
            "wraps.unevenly": math.log(max(heights) / min(heights)),
        }

    def _level_with(self, run: Run) -> list[Token]:
        return [token for other in self._layout.level_with(run) for token in other.tokens]

    def _cues_like(self, word: str) -> set[str]:
        return {cue for cue in self._need.subject | self._need.setting if is_like(word, cue)}

    def _named(self, tokens: Iterable[Token]) -> set[str]:
        return {cue for token in tokens for cue in self._cues(token.text)}

    def _purity(self, tokens: Sequence[Token]) -> float:
        """The share of their words that are of the question's subject."""
        words = [t.text for t in tokens if t.text not in FUNCTION_WORDS and len(t.text) > 2]
        return sum(bool(self._cues(word) & self._need.subject) for word in words) / (
            len(words) or 1
        )


def _is_alike(label: Run, run: Run) -> bool:
    """Words beside a label that are set as it is may well be the next label."""
    is_same_case = label.text.isupper() == run.text.isupper() and not any(
        map(str.isdigit, run.text)
    )
    is_same_size = 0.85 < (run.box.height or 1) / (label.box.height or 1) < 1.15
    return label is not run and ":" not in label.text and is_same_case and is_same_size


def _share(tokens: list[Token], words: frozenset[str]) -> float:
    own = [token.text for token in tokens if len(token.text) > 2]
    return sum(word in words for word in own) / (len(own) or 1)


def _names_a_part(label: list[Token]) -> bool:
    """As "total tax" does, unlike "invoice total" and "total EUR". Its words are last first."""
    after = {t.text for t in takewhile(lambda t: not is_like(t.text, "total"), label)}
    others = after - _TOTAL_LABELS - FUNCTION_WORDS
    return any(len(word) > 2 and not is_currency(word.upper()) for word in others)


def _is_shortened(cue: str, label: list[Token]) -> bool:
    """As "Inv No" has both words of "invoice number"."""
    words = {token.text for token in label}
    starts = (cue[:size] for size in range(3, len(cue) + 1))
    return not words.isdisjoint([*starts, *_SHORT_FORMS.get(cue, ())])


def _has_figure(tokens: list[Token], start: Token) -> bool:
    """From that one on."""
    return not all(token.text.isalpha() for token in tokens[tokens.index(start) :])


def _last_words(tokens: list[Token]) -> list[Token]:
    """Back to the figure before them. Figures and units just before a value are skipped."""
    words: list[Token] = []
    for token in reversed(tokens):
        if token.text.isalpha():
            words.append(token)
        elif any(len(word.text) > 3 for word in words) and len(token.text) > 1:
            break
    return words[:_LABEL_WORDS] if any(len(word.text) > 2 for word in words) else []
