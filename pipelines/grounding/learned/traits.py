"""What a lesson may go by: a span's shape and place, and the words in it and around it.

A page has a thousand spans, and they share their starts, ends and lines. So a span's features
come in parts, each of which is made and scored once.
"""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import pairwise
from statistics import median

from ...pages.spans import Piece, Span
from ...pages.words import Layout, Run, Token, tokens_of
from ..readings import number_in
from ..shapes import POSTCODE, REGISTRATION, SHAPES, ends_as_firm, has_shape, is_field
from ..weights import Features

_KINDS = "date", "time", "amount", "phone", "email", "web"
_REPEATED = re.compile(r"(.)\1+")
_ROWS = 0, 1, 2, 3, 5, 8, 13  # from the top or the bottom
_REACH, _ROUNDING = 5, Decimal("0.1")  # in rows, and in an amount's units
_FULL = 0.7  # of the page's width, from which a line may have had no room for one more word
_STEM = 4  # letters, which a word shares with its misreadings and its other forms


class Traits:
    def __init__(self, layout: Layout, number: int, last: int) -> None:
        """Of page `number`, in a file that ends with `last`."""
        self._layout, self._rows = layout, layout.rows
        self._over = {run.below: run for run in layout.runs if run.below}
        self._wrapped = {run.wraps_to: run.tokens for run in layout.runs if run.wraps_to}
        self._height = median(run.box.height for run in layout.runs) or 1
        self._size = median(run.size for run in layout.runs)
        self._left = min(run.box.x0 for run in layout.runs)
        self._width = max(run.box.x1 for run in layout.runs) - self._left or 1
        self._previous = {b: a for a, b in pairwise(layout.tokens)}
        self._next = dict(pairwise(layout.tokens))
        self._counts = Counter(token.text for token in layout.tokens)
        self._in_row = [{n for run in row for n in _amounts(run)} for row in self._rows]
        self._amounts = sorted(set[Decimal]().union(*self._in_row))
        self._page = {f"page={min(number, 9)}": 1.0, "page.last": float(number == last > 1)}
        self._start, self._end = cache(self._opening), cache(self._closing)
        self._line, self._step = cache(self._within), cache(self._between)
        self._place, self._level = cache(self._placed), cache(layout.level_with)
        self._row, self._change = cache(self._whole_row), cache(self._changed)

    def of(self, span: Span) -> list[Features]:
        (first, start, _), (last, _, end) = span.pieces[0], span.pieces[-1]
        lines = _unwrapped(span.pieces)
        return [
            self._own(span, len(lines)),
            self._start(first, start),
            self._end(last, end),
            self._place(first),
            *map(self._line, lines),
            *(self._step(upper[-1].run, lower[0].run) for upper, lower in pairwise(lines)),
        ]

    def _own(self, span: Span, lines: int) -> Features:
        text, words, row = span.text, span.words, self._layout.row_of[span.pieces[0].run]
        size = sum(map(len, words))
        features = {
            f"size={round(2 * math.log2(size))}": 0.5,
            f"sized={round(math.log2(size))}": 0.5,
            f"lines={lines}": 0.5,
            f"digits={_digits(text)}": 1,
            "unclosed": text.count("(") != text.count(")"),
            "postcode": bool(POSTCODE.search(text)),
            f"tick={span.tick}": 2 * (span.tick is not None),
        }
        if len(words) > 8 or lines > 1:
            return features
        features |= {f"is={kind}": 1 for kind in _KINDS if has_shape(text, kind)}
        features[f"form={_form(text)}"] = 1
        figures = [word for word in words if not word.isalpha()]
        if figures:
            features[f"pattern={re.sub(r'[0-9]', '9', _lettered(text))}"] = 0.7
            features["repeats"] = math.log(min(self._counts[word] for word in figures) or 1)
        if (number := number_in(figures)) is not None and number in self._amounts:
            rank = len(self._amounts) - bisect(self._amounts, number)
            features |= {f"largest={min(rank, 4)}": 1, "zero": number == 0}
            features["round"] = figures[0][-1] in "05"
            features["of_largest"] = float(number / (self._amounts[-1] or 1))
            features |= self._reckoned(number, row)
        return features

    def _reckoned(self, amount: Decimal, row: int) -> Features:
        """How it stands to the amounts just above and below."""
        near = self._in_row[max(row - _REACH, 0) : row], self._in_row[row + 1 : row + 1 + _REACH]
        above, below = (set[Decimal]().union(*rows) for rows in near)
        signs = {
            "sum.above": any(amount - each in above for each in above if each),
            "difference.below": any(each - amount in below for each in below),
            "part.below": any(each + amount in below for each in below if each),
        }
        for side, others in (("above", above), ("below", below)):
            signs[f"same.{side}"] = amount in others
            signs[f"near.{side}"] = any(0 < abs(each - amount) < _ROUNDING for each in others)
        return {name: 1 for name, holds in signs.items() if holds and amount}

    def _opening(self, run: Run, start: int) -> Features:
        own = [token for token in run.tokens if token.end > start]
        inside = self._wrapped.get(run, []) + run.tokens[: -len(own)]
        row = [each for each in self._level(run) if each.box.x0 < run.box.x0]
        before = [token for each in row for token in each.tokens] + inside
        label = [token for token in before if token.text.isalpha() and len(token.text) > 1]
        gap = _gap(inside[-1].run, inside[-1].end, run, start) if inside else "^"
        features = {
            f"gap={_form(gap)}": 1,
            "cut.start": bool(inside) and ":" not in gap,
            "cut.in_word": bool(inside) and " " not in gap and ":" not in gap,
            "row.first": not before,
            f"opens={_word(own[0])}": 1,
            f"previous={_word(self._previous.get(own[0]))}": 0.7,
            f"opens.form={_form(run.text[start:].split()[0])[:3]}": 0.5,
            f"x0={int(5 * (run.box_of(start, start + 1).x0 - self._left) / self._width)}": 0.3,
        }
        if inside:
            features[f"after={_word(inside[-1])}"] = 1
        if label:
            features[f"label={' '.join(token.text for token in label[-2:])}"] = 0.7
            features[f"label.last={label[-1].text}"] = 0.7
        return features | _words("left", label[-6:])

    def _closing(self, run: Run, end: int) -> Features:
        own = [token for token in run.tokens if token.start < end]
        inside = run.tokens[len(own) :] + (run.wraps_to.tokens if run.wraps_to else [])
        right = [each for each in self._level(run) if each.box.x0 > run.box.x0]
        after = inside + [token for each in right for token in each.tokens]
        gap = _gap(run, end, inside[0].run, inside[0].start) if inside else run.text[end:] + "$"
        features = {
            f"gap.end={_form(gap)}": 1,
            "cut.end": bool(inside) and "(" not in gap,
            "cut.in_word": bool(inside) and " " not in gap and "(" not in gap,
            "row.last": not after,
            f"closes={_word(own[-1])}": 1,
            f"next={_word(self._next.get(own[-1]))}": 0.7,
            f"x1={int(5 * (run.box_of(end - 1, end).x1 - self._left) / self._width)}": 0.3,
        }
        if inside:
            features[f"before={_word(inside[0])}"] = 1
        row = self._layout.row_of[run]
        features |= _words("right", after[:3], 0.5) | self._break("break.under", run, run.below)
        return features | self._row("under", row + 1, 1) | self._row("under.2", row + 2, 0.5)

    def _placed(self, run: Run) -> Features:
        row, count = self._layout.row_of[run], len(self._rows)
        features = {f"top<={most}": 0.4 for most in _ROWS if row <= most}
        features |= {f"bottom<={most}": 0.3 for most in _ROWS if count - 1 - row <= most}
        features |= {f"y={5 * row // count}": 0.5, "depth": row / count}
        features["size"] = math.log(run.size / self._size)
        features["middle"] = abs((run.box.center[0] - self._left) / self._width - 0.5)
        features |= self._row("over", row - 1, 1) | self._row("over.2", row - 2, 0.5)
        if over := self._over.get(run):
            features |= _words("above", over.tokens[:6], 0.7)
        if len(self._level(run)) > 1:  # a table's cell
            features |= _words("heading", self._layout.heading(run)[:4], 0.7)
        return features | self._break("break.over", over, run) | self._page

    def _within(self, line: tuple[Piece, ...]) -> Features:
        text = " ".join(piece.text for piece in line)
        tokens = [token for piece in line for token in piece.tokens]
        features = {f"holds={kind}": 1.0 for kind in _KINDS if SHAPES[kind].search(text)}
        features |= {f"mark={mark}": 0.5 for mark in text if not (mark.isalnum() or mark == " ")}
        features |= _words("in", tokens)
        return features | {
            f"line.digits={_digits(text)}": 0.5,
            "holds.field": is_field(text),
            "holds.firm": ends_as_firm(text),
            "holds.postcode": bool(POSTCODE.search(text)),
            "holds.code": bool(REGISTRATION.search(text)),
        }

    def _break(self, name: str, upper: Run | None, lower: Run | None) -> Features:
        """The step that a span doesn't take. It mostly ends where the print changes."""
        if not (upper and lower):
            return {f"{name}.none": 0.5}
        change = {} if upper.is_level_with(lower) else self._change(upper, lower)
        return {f"{name}.{each}": 0.7 * value for each, value in change.items()}

    def _between(self, run: Run, following: Run) -> Features:
        if run.is_level_with(following):
            return {"step.across": 1}
        return self._change(run, following) | {
            "step.down": 0.5,
            "step.skips": run.next_in_reading is not following,
            "step.aside": run.below is not following,
            f"step.after={_word(run.tokens[-1])}": 0.7,
            f"step.to={_word(following.tokens[0])}": 0.7,
        }

    def _changed(self, run: Run, following: Run) -> Features:
        """What tells a line that was wrapped from one that ended."""
        a, b = run.box, following.box
        needed = (a.width + following.first_word) / self._width
        return {
            "step.full": min(max(needed - _FULL, 0) / (1 - _FULL), 1),
            "step.open": run.text.count("(") > run.text.count(")"),
            "step.firm": ends_as_firm(run.text),
            "step.gap": min(max((b.y0 - a.y1) / self._height, 0), 3),
            "step.case": run.text.isupper() != following.text.isupper(),
            "step.shift": 3 * min(abs(a.center[0] - b.center[0]), abs(a.x0 - b.x0)) / self._width,
            "step.uneven": abs(math.log(run.size / following.size)),
            f"step.from={_form(run.text[-1])}": 0.5,
            f"step.to.form={_form(following.text)[:3]}": 0.5,
        }

    def _whole_row(self, name: str, number: int, weight: float) -> Features:
        if not 0 <= number < len(self._rows):
            return {f"{name}.none": weight}
        text = " ".join(each.text for each in self._rows[number])
        words = [token for each in self._rows[number] for token in each.tokens]
        features = {f"{name}.holds={kind}": 0.7 for kind in _KINDS if SHAPES[kind].search(text)}
        features[f"{name}.field"] = is_field(text)
        features[f"{name}.postcode"] = bool(POSTCODE.search(text))
        features |= _words(name, [t for t in words if t.text.isalpha()][:6], 0.5)
        return {each: value * weight for each, value in features.items()}


def _unwrapped(pieces: Sequence[Piece]) -> list[tuple[Piece, ...]]:
    """Its lines, as they would be if no sentence had been wrapped."""
    lines: list[tuple[Piece, ...]] = [(pieces[0],)]
    for before, piece in pairwise(pieces):
        lines.append((*lines.pop(), piece) if before.run.wraps_to is piece.run else (piece,))
    return lines


def _gap(first: Run, start: int, last: Run, end: int) -> str:
    """The characters from a place in one line to a place in that or the next."""
    return first.text[start:end] if first is last else f"{first.text[start:]} {last.text[:end]}"


def _words(name: str, tokens: Sequence[Token], weight: float = 1) -> Features:
    """Each whole, and by its first and last letters."""
    features: Features = {}
    for word in map(_word, tokens):
        features[f"{name}={word}"] = 0.7 * weight
        if len(word) >= _STEM and word.isalpha():
            features[f"{name}={word[:_STEM]}-"] = features[f"{name}=-{word[-_STEM:]}"] = weight / 2
    return features


def _digits(text: str) -> int:
    """In quarters of it."""
    return math.ceil(4 * sum(map(str.isdigit, text)) / len(text))


def _word(token: Token | None) -> str:
    """A figure counts by its form alone."""
    if token is None:
        return ""
    return token.text if token.text.isalpha() else re.sub(r"\d", "9", token.text)[-6:]


def _lettered(text: str) -> str:
    return re.sub(r"[^\W\d_]+", lambda word: "A" if word[0][0].isupper() else "a", text)


def _form(text: str) -> str:
    return _REPEATED.sub(r"\1", re.sub(r"\d+", "9", _lettered(text)))[:12]


def _amounts(run: Run) -> Iterable[Decimal]:
    numbers = (number_in(tokens_of(each[0])) for each in SHAPES["amount"].finditer(run.text))
    return (number for number in numbers if number is not None)
