"""One image's rows, through the paper's two annotators and its filter."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....models.engine import Engine
from ....models.errors import ViscotError
from ....models.ocr import Line
from ...boxes import Box
from ...datasets import Draft
from ...evaluation.attempts import Attempt
from ...pages.decoder import read_page
from ...pages.matcher import Miss, box_of_answer
from ...pages.readers import PageReader, Reading
from ...pages.turns import Turn
from ...pages.words import Layout, spaced
from ...types import MAX_PIXELS, QUESTIONS_PER_IMAGE
from .records import Doubt, Outcome
from .scenes import box_of_objects
from .writer import write_questions, write_thought

_UNREAD = Reading((), Turn((0, 0)))


@dataclass(frozen=True)
class Options:
    questions_per_image: int = QUESTIONS_PER_IMAGE
    reasoning: bool = True
    replace_boxes: bool = False
    max_pixels: int = MAX_PIXELS

    def needs_writer(self, draft: Draft) -> bool:
        return not draft.text or self.needs_thought(draft)

    def needs_thought(self, draft: Draft) -> bool:
        return bool(self.reasoning and draft.scene and draft.answers and not draft.thought)


@dataclass(frozen=True)
class Annotator:
    reader: PageReader
    ocr_name: str
    writer: Engine | None  # where no row needs one
    options: Options

    async def annotate(self, drafts: Sequence[Draft], attempt: Attempt) -> list[Outcome]:
        """The rows share one image, which is read once. Each has at least one outcome."""
        reading = await self._reading(drafts, attempt)
        if isinstance(reading, ViscotError):
            return [self._settled(draft, Doubt("error", str(reading))) for draft in drafts]
        lines = reading.lines
        layout = await asyncio.to_thread(Layout, lines)
        outcomes = []
        for draft in drafts:
            asked = [Outcome(draft)] if draft.text else await self._written(draft, lines, attempt)
            for outcome in asked:
                if not outcome.doubt:
                    found = await asyncio.to_thread(_find, outcome.row, layout, reading.turn)
                    settled = self._settled(outcome.row, found, reading)
                    outcome = replace(settled, is_written=outcome.is_written)
                if not outcome.doubt and self.options.needs_thought(outcome.row):
                    outcome = await self._reasoned(outcome, attempt)
                outcomes.append(outcome)
        return outcomes

    async def _reading(self, drafts: Sequence[Draft], attempt: Attempt) -> Reading | ViscotError:
        async def read() -> Reading:
            path, page = drafts[0].image, drafts[0].page
            decoded = await asyncio.to_thread(read_page, path, page, self.options.max_pixels)
            return await self.reader.read(decoded)

        return await attempt(read) if any(map(_is_about_text, drafts)) else _UNREAD

    async def _written(
        self, draft: Draft, lines: Sequence[Line], attempt: Attempt
    ) -> list[Outcome]:
        writer, count = self._writer, self.options.questions_per_image
        if not (lines or draft.scene):
            return [Outcome(draft, Doubt("no_text", "OCR found no text to ask about."))]
        pairs = await attempt(lambda: write_questions(writer, draft, lines, count))
        if isinstance(pairs, ViscotError):
            return [Outcome(draft, Doubt("error", str(pairs)))]
        if not pairs:
            return [Outcome(draft, Doubt("no_question", "The writer's reply held none."))]
        marked = _marked(draft, writer.name, "question", "answer")
        rows = (replace(marked, text=question, answers=(answer,)) for question, answer in pairs)
        return [Outcome(row, _given_away(row), is_written=True) for row in rows]

    def _settled(self, draft: Draft, found: Box | Doubt, reading: Reading = _UNREAD) -> Outcome:
        box = found.clipped(draft.size) if isinstance(found, Box) else None
        outcome = Outcome(draft, given=draft.box if draft.answers else None, found=box)
        if draft.box and not (self.options.replace_boxes and draft.answers):
            return outcome
        if isinstance(found, Doubt):
            return replace(outcome, doubt=found)
        finder = "text_layer" if _is_in_layer(found, reading) else self.ocr_name
        row = _marked(draft, finder, "bboxs") if _is_about_text(draft) else draft
        return replace(outcome, row=replace(row, box=box))

    async def _reasoned(self, outcome: Outcome, attempt: Attempt) -> Outcome:
        thought = await attempt(lambda: write_thought(self._writer, outcome.row))
        if not isinstance(thought, str):
            return replace(outcome, thought_missing=str(thought or "The reply held no steps."))
        row = _marked(outcome.row, self._writer.name, "thought")
        return replace(outcome, row=replace(row, thought=thought))

    @property
    def _writer(self) -> Engine:
        assert self.writer, "whoever has rows that need a writer brings one"
        return self.writer


def _is_about_text(draft: Draft) -> bool:
    return not (draft.scene or draft.program) and bool(draft.answers or not draft.text)


def _find(draft: Draft, layout: Layout, turn: Turn) -> Box | Doubt:
    """It never looks at the row's own box."""
    if not draft.answers:
        return Doubt("not_found", "The row has no answer to look for.")
    if not _is_about_text(draft):
        return box_of_objects(draft)
    found = box_of_answer(layout, draft.text, draft.answers)
    if isinstance(found, Miss):
        return Doubt(found.why, found.detail)
    if not (found := turn.back(found)).clipped(draft.size).area:
        return Doubt("not_found", "OCR placed the answer outside the image.")
    return found


def _is_in_layer(box: Box, reading: Reading) -> bool:
    box = reading.turn.onto(box)
    sources = {
        line.source
        for line in reading.lines
        if any(box.intersection(Box(*word.edges)).area for word in line.words)
    }
    return sources == {"text_layer"}


def _given_away(row: Draft) -> Doubt | None:
    if spaced(row.answers[0]) in spaced(row.text):
        return Doubt("gives_answer_away", "It can be answered without looking.")
    return None


def _marked(draft: Draft, model: str, *fields: str) -> Draft:
    marks = dict(draft.model_labelled) | dict.fromkeys(fields, model)
    return replace(draft, model_labelled=tuple(marks.items()))
