"""The `text` locator: the page's words, ranked against the question."""

import math
from statistics import median

from ....models.types import Size
from ...boxes import Box
from ...events import Notice
from ...pages.spans import Span
from ...pages.words import Layout
from ..run import Run
from .base import ABSENT, Found, Locator, Query, Traits
from .detect import labelled
from .phrases import label_in, name_in

# In line heights. About so much print fills one tile of a page that a model tiles itself.
WINDOW = 26, 18
_WIDEST = 56  # a label may stand so far from its value
_SQUARE = 1.35  # a window that is no wider for its height fits one tile
_STEPS = 3  # along a window. Questions about one place then share a crop, and its features.


async def _find(run: Run, query: Query) -> list[Found] | Notice:
    if query.is_expression:
        name = name_in(query.conversation.question)
        absent = Notice(ABSENT, f"No text in the image matches {name!r}.")
        return labelled(query.layout, label_in(name) or name) or absent
    if not query.inquiry or not (places := await query.inquiry.places()):
        return Notice("no_text", "No text was found in the image, so there was no zoom.")
    return [
        Found(
            place.span.box,
            place.span.text,
            context=window(place.span, query.layout, query.size),
            weight=place.weight,
            source=place.span.pieces[0].run.source,
        )
        for place in places
    ]


def window(span: Span, layout: Layout, size: Size) -> Box:
    """The lines around a span, at a size that can be read, without cutting through one."""
    own = span.pieces[0].run
    line = max(median(run.box.height for run in layout.runs), own.box.height / 3, 1)
    line = min(line, max(size) / 40)  # around large print, a smaller part of the image will do
    (x, y), height = span.box.center, WINDOW[1] * line
    y = round(y / (height / _STEPS)) * height / _STEPS
    top = max(min(y - height / 2, size[1] - height), 0)
    around = Box(x - WINDOW[0] * line, top, x + WINDOW[0] * line, top + height)
    row = [
        run.box
        for run in layout.runs
        if run.is_level_with(own) and x - run.box.x0 < _WIDEST * line and run.box.x0 < x
    ]
    near = [run.box for run in layout.runs if around.intersection(run.box).area]
    x0, y0, x1, y1 = Box.union([span.box, *row, *near])
    if x1 - x0 > _WIDEST * line:
        x0, x1 = (
            max(x0, min(box.x0 for box in (around, span.box, *row))),
            min(x1, max(around.x1, span.box.x1)),
        )
    elif (width := x1 - x0 + line) <= _SQUARE * WINDOW[0] * line:
        more = max(width / _SQUARE - (y1 - y0) - line, 0) / 2
        y0, y1 = y0 - more, y1 + more
    edges = (
        math.floor(x0 - line / 2),
        math.floor(y0 - line / 2),
        math.ceil(x1 + line / 2),
        math.ceil(y1 + line / 2),
    )
    return Box(*edges).clipped(size)


_TRAITS = Traits(looks_again=True, needs_words=True)
TEXT = Locator("text", "The page's words are ranked against the question", _find, _TRAITS)
