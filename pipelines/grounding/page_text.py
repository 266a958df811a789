"""The second reader: the model is given the page's words, and asked the question of those."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from ...models.engine import Completion, Decoding
from ...models.errors import InputError
from ..pages.words import Layout, Run, spaced
from .needs import Need
from .ranking import described, ranked
from .readings import Said
from .weights import fitted

Ask = Callable[[str, Decoding], Awaitable[Completion]]  # with the picture's small view

# The page comes first, so that all questions about it share a prefix.
PROMPT = "Text on the page:\n{text}\n\n{question}\n{request}"
COPY = "Copy the complete answer exactly as it is written on the page."
BRIEF = "Give a very brief answer."
IS_THERE = "Is the answer to this question written on the page? Answer yes or no."

MOST_CHARACTERS = 2000  # about 1,000 tokens of figures, which fit beside an image in 2,048
_ANSWER_TOKENS = 64
_TELLING = 8  # characters; a shorter line may be in a passage by chance
_ROWS_ABOVE = 3  # a passage, for its heading
PLAIN_WORD = 2.0  # the log-odds of a yes from an engine that gives no probabilities


@dataclass(frozen=True)
class PageText:
    """A prompt that the engine refuses, as too long, gives no opinion."""

    text: str
    need: Need
    ask: Ask

    @classmethod
    def of(cls, layout: Layout, need: Need, ask: Ask, passages: Sequence[str] = ()) -> Self:
        return cls(around(layout, passages) or excerpt(layout, need), need, ask)

    async def answer(self, request: str = "") -> Said:
        is_copied = self.need.may_be_printed and not self.need.is_scene
        request = request or (COPY if is_copied else BRIEF)
        with suppress(InputError):
            if self.text and self.need.way != "seen":
                return Said.of(await self._asked(request, Decoding(_ANSWER_TOKENS)))
        return Said("", 0)

    async def presence(self, has_logprobs: bool) -> float:
        """The log-odds that the answer is written on the page."""
        with suppress(InputError):
            decoding = Decoding(1, top_logprobs=5 if has_logprobs else 0)
            return _odds_of_yes(await self._asked(IS_THERE, decoding))
        return 0

    async def _asked(self, request: str, decoding: Decoding) -> Completion:
        prompt = PROMPT.format(text=self.text, question=self.need.question, request=request)
        return await self.ask(prompt, decoding)


def row_texts(layout: Layout) -> list[str]:
    return [" ".join(run.text for run in row)[:MOST_CHARACTERS] for row in layout.rows]


def excerpt(layout: Layout, need: Need) -> str:
    """The page's rows. Of a long page, those around the likeliest spans."""
    rows = row_texts(layout)
    if sum(len(row) + 1 for row in rows) <= MOST_CHARACTERS:
        return "\n".join(rows)
    numbers = layout.row_of
    likeliest = ranked(described(layout, need, {}), fitted().locate)[:8]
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


def around(layout: Layout, passages: Sequence[str]) -> str:
    """Of a long page, the lines that show these passages, without the columns beside them."""
    if sum(len(run.text) + 1 for run in layout.runs) <= MOST_CHARACTERS:
        return ""
    text, taken = "", set[Run]()
    for passage in map(spaced, passages):
        rows = [[run for run in row if spaced(run.text) in passage] for row in layout.rows]
        own = [n for n, row in enumerate(rows) if any(len(run.text) >= _TELLING for run in row)]
        edges = [edge for n in own for run in rows[n] for edge in (run.box.x0, run.box.x1)]
        near = {each for n in own for each in range(n - _ROWS_ABOVE, n + 2)}
        column = [
            [r for r in row if r.box.x1 > min(edges) and r.box.x0 < max(edges) and r not in taken]
            for number, row in enumerate(layout.rows)
            if number in near
        ]
        more = "".join(f"{' '.join(run.text for run in row)}\n" for row in column if row)
        if len(text + more) > MOST_CHARACTERS or not (text or more):
            break
        text += more
        taken.update(*column)
    return text.rstrip()


def _odds_of_yes(reply: Completion) -> float:
    choices = reply.tokens[0].alternatives if reply.tokens else ()
    likeliest = {each.text.strip().lower(): each.logprob for each in reversed(choices)}
    if likeliest.keys() & {"yes", "no"}:
        least = min(each.logprob for each in choices)
        return likeliest.get("yes", least) - likeliest.get("no", least)
    return {"yes": PLAIN_WORD, "no": -PLAIN_WORD}.get(reply.text.strip(" \n.").lower(), 0)
