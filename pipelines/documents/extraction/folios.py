"""A page that has been read, without its pixels."""

from dataclasses import dataclass

from ...grounding import Evidence
from ...pages.spans import Span
from ...pages.turns import Turn
from ...pages.words import Layout
from ...visual_cot.sheets import Sheet


@dataclass(frozen=True, eq=False)
class Folio:
    number: int
    layout: Layout  # in pixels of the turned page
    turn: Turn
    is_scene: bool = False

    def evidence(self, span: Span) -> tuple[Evidence, ...]:
        return tuple(Sheet(0, self.number, self.turn, None).printed(span))
