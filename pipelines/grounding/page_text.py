"""The second reader: the model is given the page's words, and asked the question of those."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol, Self

from ...models.engine import Completion, Decoding
from ...models.errors import InputError
from ..pages.spans import Span
from ..pages.words import Layout, spaced
from .needs import Need
from .passages import Passages
from .ranking import by_layout
from .readings import Said
from .shapes import POSTCODE, has_shape, is_field
from .weights import fitted

Ask = Callable[[str, Decoding], Awaitable[Completion]]

# The page comes first, so that all questions about it share a prefix.
PROMPT = "Text on the page:\n{text}\n\n{question}\n{request}"
COPY = "Copy the complete answer exactly as it is written on the page."
BRIEF = "Give a very brief answer."
AT_A_GLANCE = "Answer briefly."  # asked to copy, it copies the rows around the value too
IS_THERE = "Is the answer to this question written on the page? Answer yes or no."

MOST_CHARACTERS = 2000  # about 1,000 tokens of figures, which fit beside an image in 2,048
_ANSWER_TOKENS = 64
_MOST_RIVALS, _NEGLIGIBLE = 4, 0.03  # spans in a glimpse, and the share of those that it may lack
_OVER_POSTCODE = 3  # rows: a street, a name and its heading
PLAIN_WORD = 2.0  # the log-odds of a yes from an engine that gives no probabilities


class Likely(Protocol):
    @property
    def span(self) -> Span: ...

    @property
    def share(self) -> float: ...


@dataclass(frozen=True)
class PageText:
    """A prompt that the engine refuses, as too long, gives no opinion. Replies are kept."""

    text: str
    need: Need
    ask: Ask
    request: str = ""  # how to answer. By default, as suits the need.
    expected: str = ""  # the likeliest answer, which an engine may check in one step
    is_glimpse: bool = False  # a few rows, which can't show whether the page has the answer
    _replies: dict[str, Completion] = field(default_factory=dict)

    @classmethod
    def of(cls, layout: Layout, need: Need, ask: Ask, passages: Sequence[str] = ()) -> Self:
        """All of a short page. Of a long one, the `passages` that a search found lead."""
        if len(whole := "\n".join(row_texts(layout))) < MOST_CHARACTERS:
            return cls(whole, need, ask)
        if passages:
            return cls(Passages(layout, need.subject, passages).text(MOST_CHARACTERS), need, ask)
        return cls(_excerpt(layout, need), need, ask)

    @classmethod
    def glimpse(
        cls, layout: Layout, need: Need, ask: Ask, likeliest: Sequence[Likely], reach: int = 1
    ) -> Self:
        """The rows of the first span and those within `reach`, and the rows of its rivals.

        Every address is a rival, whatever its share: only the name over it says whose it is.
        """
        # A file's shortlist comes from a layout of its own, so lines are known by their boxes.
        row_at = {run.box: number for run, number in layout.row_of.items()}
        kept, left = set[int](), 1.0
        for rank, each in enumerate(likeliest[:_MOST_RIVALS]):
            own = [row_at[piece.run.box] for piece in each.span.pieces]
            kept.update(own if rank else range(min(own) - reach, max(own) + reach + 1))
            if (left := left - each.share) < _NEGLIGIBLE:
                break
        for row in _postcode_rows(layout) if need.kind == "address" else ():
            kept.update(range(row - _OVER_POSTCODE, row + 1))
        text = "\n".join(row for at, row in enumerate(row_texts(layout)) if at in kept)
        expected = "\n".join(piece.text for piece in likeliest[0].span.pieces)
        return cls(text[:MOST_CHARACTERS], need, ask, AT_A_GLANCE, expected, is_glimpse=True)

    async def answer(self) -> Said:
        is_copied = self.need.may_be_printed and not self.need.is_scene
        request = self.request or (COPY if is_copied else BRIEF)
        with suppress(InputError):
            if self.text and self.need.way != "seen":
                decoding = Decoding(_ANSWER_TOKENS, expected=self.expected and f"{self.expected}.")
                said = Said.of(await self._asked(request, decoding))
                is_quote = spaced(said.text) in spaced(self.text)
                return said if is_quote else said.bare(self.need.question)
        return Said("", 0)

    async def presence(self, has_logprobs: bool) -> float:
        """The log-odds that the answer is written on the page."""
        with suppress(InputError):
            decoding = Decoding(1, top_logprobs=5 if has_logprobs else 0)
            return _odds_of_yes(await self._asked(IS_THERE, decoding))
        return 0

    async def _asked(self, request: str, decoding: Decoding) -> Completion:
        if request not in self._replies:
            prompt = PROMPT.format(text=self.text, question=self.need.question, request=request)
            self._replies[request] = await self.ask(prompt, decoding)
        return self._replies[request]


def row_texts(layout: Layout) -> list[str]:
    return [" ".join(run.text for run in row)[:MOST_CHARACTERS] for row in layout.rows]


def _postcode_rows(layout: Layout) -> list[int]:
    """Before a price, digits are an article's code."""
    priced = {a for row in layout.rows for a, b in pairwise(row) if has_shape(b.text, "amount")}
    coded = (run for run in layout.runs if POSTCODE.search(run.text) and not is_field(run.text))
    return [layout.row_of[run] for run in coded if run not in priced]


def _excerpt(layout: Layout, need: Need) -> str:
    """The rows around the likeliest spans."""
    rows, numbers = row_texts(layout), layout.row_of
    likeliest = by_layout(layout, need, fitted().layout)[:8]
    centres = [numbers[each.span.pieces[0].run] for each in likeliest]
    centres += [numbers[run] for run in need.named_in(layout)]

    def distance(number: int) -> float:
        return min(abs(number - centre) + rank / 4 for rank, centre in enumerate(centres[:32]))

    kept, room = [], MOST_CHARACTERS
    for number in sorted(range(len(rows)), key=distance):
        if (room := room - len(rows[number]) - 1) < 0 and kept:
            break
        kept.append(number)
    return "\n".join(rows[number] for number in sorted(kept))


def _odds_of_yes(reply: Completion) -> float:
    choices = reply.tokens[0].alternatives if reply.tokens else ()
    likeliest = {each.text.strip().lower(): each.logprob for each in reversed(choices)}
    if likeliest.keys() & {"yes", "no"}:
        least = min(each.logprob for each in choices)
        return likeliest.get("yes", least) - likeliest.get("no", least)
    return {"yes": PLAIN_WORD, "no": -PLAIN_WORD}.get(reply.text.strip(" \n.").lower(), 0)
