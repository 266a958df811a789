"""The `answer` job: every question, asked of every page or of every file."""

import asyncio
import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import model_validator

from ....models.errors import InputError, NoResult, ViscotError
from ....pipelines import visual_cot
from ....pipelines.datasets import documents
from ....pipelines.documents.extraction import shaping
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.events import Notice, result_after
from ....pipelines.overlay import shown
from ....pipelines.pages.decoder import Page, count_pages, read_page
from ....pipelines.pages.documents import Document
from ....pipelines.types import Status
from ....pipelines.visual_cot.zooms import SKIPPED
from ...schemas.answer import BoxOut, EvidenceBody
from ...schemas.answer_job import AnswerJobRequest
from ...schemas.common import Reply, WarningBody
from ...service.answer import evidence_body
from ...service.options import answer_options
from ..cells import text_cell
from ..kind import Kind, identity

COLUMNS = ("file", "page", "question", "answer", "confidence", "x0", "y0", "x1", "y1")
COLUMNS += ("error", "warnings", "status", "guess", "evidence")


@dataclass(frozen=True)
class Sheet:
    """One page of a file, or all of it."""

    path: Path
    name: str  # relative to the data
    page: int | None  # None for the whole file, and where it can't be opened
    fault: str | None = None


class Row(Reply):
    """A line of answers.jsonl."""

    file: str
    page: int | None
    question: str
    answer: str | None = None
    confidence: float | None = None
    box: BoxOut | None = None
    region: BoxOut | None = None
    thought: str | None = None
    warnings: list[WarningBody] = []
    error: str | None = None
    status: Status | None = None
    guess: str | None = None
    evidence: list[EvidenceBody] = []

    @model_validator(mode="after")
    def _stored_without_a_status(self) -> Self:
        if self.answer is not None and self.status is None:
            self.status, self.guess = "unverified", self.answer
        return self

    def cells(self) -> list[object]:
        confidence = None if self.confidence is None else round(self.confidence, 4)
        cells = [self.file, self.page, self.question, self.answer, confidence]
        cells += [*(self.box or [None] * 4), self.error]
        cells.append(" ".join(f"{each.code}: {each.message}" for each in self.warnings))
        cells += [self.status, self.guess, " | ".join(e.text for e in self.evidence if e.text)]
        return [text_cell(cell) if isinstance(cell, str) else cell for cell in cells]


class Answered(Reply):
    rows: list[Row]
    pages: int = 1


class AnswerResult(Reply):
    files: int
    pages: int
    """A file that can't be opened counts as one."""
    rows: int
    errors: int
    """Of the rows, those with an error in place of an answer."""
    verified: int = 0
    unverified: int = 0
    not_found: int = 0


class AnswerJob(Kind[AnswerJobRequest, Sheet, Answered]):
    request_type, record_type = AnswerJobRequest, Answered

    def check(self) -> int:
        self._sheets = [sheet for path in documents(self.context.data) for sheet in self._of(path)]
        return len(self._sheets)

    async def load(self) -> Mapping[str, str]:
        self._model = await self.context.model(self.request.model)
        visual_cot.resolve(self._model, answer_options(self.request))  # refuses what can't be done
        return {"model": identity(self._model.engine)}

    def items(self) -> Iterator[Sheet]:
        return iter(self._sheets)

    async def work(self, item: Sheet, attempt: Attempt) -> Answered:
        rows = [Row(file=item.name, page=item.page, question=q) for q in self.request.questions]
        try:
            document = await asyncio.to_thread(self._open, item)
        except InputError as error:
            return Answered(rows=[row.model_copy(update={"error": str(error)}) for row in rows])
        # In turn, so that later questions find the page's features in the engine's cache.
        rows = [await self._answered(row, document, attempt) for row in rows]
        return Answered(rows=rows, pages=len(document.numbers))

    def fold(self, records: Iterable[Answered]) -> AnswerResult:
        result, last_file = AnswerResult(files=0, pages=0, rows=0, errors=0), None
        output, warned, statuses = self.context.output, Counter[str](), Counter[str]()
        with (
            (output / "answers.csv").open("w", encoding="utf-8-sig", newline="") as table,
            (output / "answers.jsonl").open("w", encoding="utf-8") as lines,
        ):
            writer = csv.writer(table)
            writer.writerow(COLUMNS)
            for record in records:
                result.pages += record.pages
                for row in record.rows:
                    writer.writerow(row.cells())
                    lines.write(row.model_dump_json() + "\n")
                    result.files += row.file != last_file
                    result.rows += 1
                    result.errors += row.error is not None
                    warned.update(each.code for each in row.warnings if each.code != SKIPPED)
                    statuses.update([row.status] if row.status else [])
                    last_file = row.file
        if result.errors == result.rows:
            first = next(iter(records)).rows[0]
            raise NoResult(f"Nothing was answered. The first error, in {first.file}: {first.error}")
        if result.errors:
            message = f"{result.errors:,} of {result.rows:,} rows hold an error, not an answer."
            self.context.warn(Notice("rows_with_errors", message))
        if warned:
            counts = ", ".join(f"{code} on {count:,}" for code, count in warned.most_common())
            message = f"Of {result.rows:,} rows, some have warnings: {counts}."
            self.context.warn(Notice("rows_with_warnings", message))
        return result.model_copy(update=statuses)

    def _of(self, path: Path) -> list[Sheet]:
        name = self.context.name_of(path)
        try:
            count = count_pages(path)
        except InputError as error:
            return [Sheet(path, name, None, fault=str(error))]
        if self.request.page or self.request.per == "file":
            return [Sheet(path, name, self.request.page)]
        return [Sheet(path, name, page) for page in range(1, max(count, 1) + 1)]

    def _open(self, sheet: Sheet) -> Document:
        if sheet.fault:
            raise InputError(sheet.fault)
        draw = partial(read_page, sheet.path, max_pixels=self.context.settings.max_pixels)
        return Document.opened(sheet.path, sheet.page, draw)

    async def _answered(self, row: Row, document: Document, attempt: Attempt) -> Row:
        async def ask() -> tuple[Page, visual_cot.Answer]:
            options, desk = answer_options(self.request), self.context.resources.desk
            events = shaping.ask(self._model, document, row.question, options, desk)
            return await result_after(events, Page, visual_cot.Answer)

        if isinstance(given := await attempt(ask), ViscotError):
            if isinstance(given, InputError) and given.param == "response_format":
                raise given  # every page would meet it
            return row.model_copy(update={"error": str(given)})
        page, answer = given
        row.answer, row.confidence = answer.text, answer.confidence
        row.warnings = [
            WarningBody.model_validate(each) for each in page.warnings + answer.warnings
        ]
        row.status, row.guess = answer.status, answer.guess
        if row.page is None and answer.status == "not_found":
            return row  # no page of the file stands for it
        row.page, row.evidence = page.number, [evidence_body(each) for each in answer.evidence]
        steps = [step for step in answer.steps if step.chosen] or answer.steps
        if steps:
            row.region, row.thought = steps[0].region.pixels(), steps[0].thought
        if boxes := shown(answer.status, (e.box for e in answer.evidence), (s.box for s in steps)):
            row.box = boxes[0].pixels()
        return row
