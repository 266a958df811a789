"""What speaks for a span being a value of the kind that was asked for."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise
from statistics import fmean, median

from ..pages.spans import Span
from ..pages.words import Layout, Run
from .needs import Need
from .readings import number_in
from .shapes import LEGAL_FORM, POSTCODE, REGISTRATION, SHAPES, ends_as_firm, has_shape, is_field
from .weights import Features

_ADDRESS_ROWS = 5  # from a name down to its postcode


class Looks:
    def __init__(self, layout: Layout, need: Need) -> None:
        self._layout, self._need = layout, need
        self._height = median(run.box.height for run in layout.runs) or 1
        self._counts = Counter(token.text for token in layout.tokens)
        self._text_of = cache(lambda at: " ".join(run.text for run in layout.rows[at]))
        self._level_with = cache(layout.level_with)
        self._coded = [
            layout.row_of[run]
            for run in (layout.runs if need.is_for_issuer else ())
            if POSTCODE.search(run.text)
        ]

    def of(self, span: Span) -> Features:
        kind, text, run = self._need.kind, span.text, span.pieces[0].run
        features: Features = {"shape": has_shape(text, kind)}
        size, row = math.log((run.box.height or 1) / self._height), self._layout.row_of[run]
        if kind in SHAPES:
            figures = [word for word in span.words if not word.isalpha()]
            repeats = min((self._counts[word] for word in figures), default=1)
            return features | {
                "shape.strict": features["shape"],
                "figure.unit": kind == "amount" and any(map(str.isalpha, text)),
                "figure.unit_last": kind == "amount" and text[-1].isalpha(),
                "figure.zero": number_in(figures) == 0,
                "figure.repeats": kind == "amount" and math.log(repeats or 1),
                "figure.size": size,
            }
        if kind == "address":
            return features | self._address(span, row)
        if self._need.is_scene:
            return features
        features |= {
            "words.size": size,
            "words.top": 1 / (1 + row),
            "words.field": kind == "name" and is_field(text),
            "words.short": len("".join(span.words)) < 4,
        }
        return features | self._firm(span, row) if self._need.is_for_firm else features

    def _firm(self, span: Span, row: int) -> Features:
        """It has a name before its legal form. A page's own stands over its address."""
        text, last = span.text, span.pieces[-1]
        form = LEGAL_FORM.search(text)
        name = text[: form.start()] if form else text
        features: Features = {
            "firm.named": has_shape(name, "name"),
            "firm.legal": bool(form),
            "firm.legal_last": ends_as_firm(text),
            "firm.lower": fmean(word[0].islower() for word in text.split()),
            "firm.address": has_shape(text, "address"),
            "firm.figure_first": not text[0].isalpha(),
        }
        if not self._need.is_for_issuer:
            return features
        after = last.run.text[last.end :] + (last.run.below.text if last.run.below else "")
        return features | {
            "issuer.depth": row / len(self._layout.rows),
            "issuer.over_address": any(0 < at - row <= _ADDRESS_ROWS for at in self._coded),
            "issuer.over_number": bool(REGISTRATION.search(after)),
        }

    def _address(self, span: Span, row: int) -> Features:
        """It runs from a line with a number to about the line with a postcode."""
        lines, runs = [piece.text for piece in span.pieces], [piece.run for piece in span.pieces]
        coded = [at for at, line in enumerate(lines) if POSTCODE.search(line)]
        tail = lines[coded[0] + 1 :] if coded else []
        below = runs[-1].below.text if runs[-1].below else ":"
        over = self._text_of(row - 1) if row else ""
        is_under_firm = ends_as_firm(over) or bool(REGISTRATION.search(over))
        gaps = [(b.box.y0 - a.box.y1) / self._height for a, b in pairwise(runs)]
        features: Features = {
            "address.postcode": bool(coded),
            "address.postcode_first": coded[:1] == [0] and "," not in lines[0][:-12],
            "address.postcode_next": not coded and bool(POSTCODE.search(below)),
            "address.number_first": any(map(str.isdigit, lines[0])),
            "address.comma_first": "," in lines[0],
            "address.firm_first": ends_as_firm(lines[0]),
            "address.under_firm": is_under_firm,
            "address.under_address": not is_under_firm and has_shape(over, "address"),
            "address.field": any(map(is_field, lines)),
            "address.beside": any(self._is_beside_another(run, runs) for run in runs[1:]),
            "address.lines": math.log(len(lines)),
            "address.gap": min(max([0, *gaps]), 2),
            "address.tail": len(tail),
            "address.tail_beside": any(
                self._is_beside_another(run, runs) for run in runs[len(runs) - len(tail) :]
            ),
            "address.tail_figures": any(map(str.isdigit, "".join(tail))),
            "address.goes_on": not is_field(below) and ("," in below or below.endswith(".")),
        }
        if self._need.is_for_issuer:
            features["issuer.depth"] = row / len(self._layout.rows)
            features["issuer.under_address"] = any(at < row for at in self._coded)
        return features

    def _is_beside_another(self, run: Run, own: list[Run]) -> bool:
        return any(each not in own for each in self._level_with(run))
