"""The `benchmark` job on rows of {"image", "data"}: every file is extracted, and marked."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from ....models.atomic import sha256_of
from ....models.errors import InputError, NoResult
from ....pipelines.datasets import LabelledFile, Problem, labelled_files
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.evaluation.extraction.marks import failed, marked
from ....pipelines.evaluation.extraction.results import (
    ExtractionResult,
    ExtractionSetup,
    Failure,
    MarkedFile,
)
from ....pipelines.evaluation.extraction.summary import summarise
from ....pipelines.evaluation.extraction.trials import ExtractionBench, FileTrial
from ....pipelines.evaluation.extraction.truths import Fitting
from ....pipelines.evaluation.provenance import VERSION, Weights
from ....pipelines.evaluation.report.extraction_page import extraction_report
from ....pipelines.evaluation.trials import name_within
from ....pipelines.events import Notice
from ....pipelines.pages.readers import Reader
from ...pool import roles
from ...schemas.benchmark import BenchmarkRequest
from ..cells import text_cell
from ..kind import Kind, identity
from ..rows import sound_rows, write_json, write_lines

COLUMNS = ("file", "field", "pointer", "truth", "value", "right", "loosely_right", "status")
COLUMNS += ("confidence", "page", "error")
_FOR_QUESTIONS = ("arms", "locators", "baseline", "judge", "judge_prompt")


@dataclass(frozen=True)
class _Asked:
    """Without the truth, so that a mended label costs no second extraction."""

    image: Path
    page: int | None
    schema: str


@dataclass(frozen=True, kw_only=True)
class _Line(FileTrial):
    image: str
    page: int | None
    truth: Any


class ExtractionBenchmarkJob(Kind[BenchmarkRequest, _Asked, FileTrial]):
    request_type, record_type = BenchmarkRequest, FileTrial

    def check(self) -> int:
        request = self.request
        if name := next((name for name in _FOR_QUESTIONS if getattr(request, name)), None):
            message = f"`{name}` is for questions, and these rows have `data` to extract."
            hint = " To compare models, run it once with each as `model`." * (name == "arms")
            raise InputError(message + hint, param=name)
        self.overlaps = not request.timed
        rows = sound_rows(self._read, self.context, request.skip_bad)
        self._rows = [row for row in rows if row.data != {}][: request.limit]
        if not self._rows:
            message = "No row's `data` has any of the schema's fields."
            raise InputError(message, param="schema")
        if names := _listed(self._fitting.unasked):
            message = f"The schema lacks these fields, so they are not scored: {names}."
            self.context.warn(Notice("fields_not_scored", message))
        if names := _listed(name for name, is_so in self._fitting.as_written.items() if is_so):
            message = (
                f"These labels count as text, which the page must spell alike: {names}. To compare "
                "them as dates or numbers, write them as 2026-12-31 or 1234.5."
            )
            self.context.warn(Notice("scored_as_text", message))
        return len(self._rows)

    async def load(self) -> Mapping[str, str]:
        request, resources = self.request, self.context.resources
        self._bench = ExtractionBench(
            await self.context.model(request.model),
            self._fitting.root,
            resources.desk,
            new_reader=partial(Reader, partial(resources.pool.get, roles.ocr)),
            max_pixels=resources.settings.max_pixels,
            text_layer=request.text_layer,
            timed=request.timed,
        )
        await resources.pool.get(roles.ocr)  # or the first file's seconds would hold their loading
        await resources.pool.get(roles.label_encoder)
        return {"model": identity(self._bench.model.engine)}

    def items(self) -> Iterator[_Asked]:
        schema = json.dumps(self._fitting.schema)
        return (_Asked(row.image, row.page, schema) for row in self._rows)

    def subject(self, item: _Asked) -> Path:
        return item.image

    async def work(self, item: _Asked, attempt: Attempt) -> FileTrial:
        return await self._bench.trial(item.image, item.page, attempt)

    def fold(self, records: Iterable[FileTrial]) -> ExtractionResult:
        output = self.context.output
        files = [_marked(line) for line in self._lines(records)]
        failures = [Failure(file.image, file.page, file.error) for file in files if file.error]
        if len(failures) == len(files):
            raise NoResult(f"No file could be read. The first error, in {_said(failures[0])}")
        seconds = [trial.seconds for trial in records if trial.seconds is not None]
        originals = [(sha256_of(row.image), row.page) for row in self._rows]
        result = ExtractionResult(
            **vars(summarise([file.marks for file in files], self.request.seed, originals)),
            files=len(files),
            errors=len(failures),
            failures=failures,
            seconds_per_file=fmean(seconds) if seconds else None,
            schema=self._fitting.schema,
            setup=ExtractionSetup(
                version=VERSION,
                model=Weights.of(self._bench.model.engine),
                seed=self.request.seed,
                text_layer=self.request.text_layer,
                is_schema_inferred=self._fitting.is_inferred,
            ),
        )
        (output / "report.html").write_text(extraction_report(files, result), encoding="utf-8")
        write_json(output / "summary.json", result)
        write_lines(output / "files.jsonl", self._lines(records))
        _write_table(output / "fields.csv", files)
        self._warn_of(failures, records)
        return result

    def _read(self, *reading: Any) -> list[LabelledFile | Problem]:
        """Also settles the schema: from all the rows, so that `limit` does not change it."""
        rows = list(labelled_files(*reading))
        self._fitting = Fitting.of(rows, self.request.definition)
        return [row if isinstance(row, Problem) else self._fitting.fitted(row) for row in rows]

    def _lines(self, trials: Iterable[FileTrial]) -> Iterator[_Line]:
        for row, trial in zip(self._rows, trials, strict=True):
            name = name_within(self.context.roots[::-1], row.image)
            yield _Line(**vars(trial), image=name, page=row.page, truth=row.data)

    def _warn_of(self, failures: Sequence[Failure], trials: Iterable[FileTrial]) -> None:
        if failures:
            message = f"Files that failed, and count as wrong: {len(failures):,}. The first is "
            self.context.warn(Notice("failed_files", message + _said(failures[0])))
        codes = Counter(code for trial in trials for code in {each.code for each in trial.warnings})
        if counts := ", ".join(f"{code} on {count:,}" for code, count in sorted(codes.items())):
            message = f"Some files have warnings, which are in files.jsonl: {counts}."
            self.context.warn(Notice("files_with_warnings", message))


def _marked(line: _Line) -> MarkedFile:
    marks = failed(line.truth) if line.error else marked(line.truth, line.data, line.fields)
    return MarkedFile(line.image, line.page, marks, line.error)


def _listed(fields: Iterable[str]) -> str:
    names = [name[:60] for name in fields]
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _said(failure: Failure) -> str:
    return f"{failure.image}: {failure.error}"


def _write_table(path: Path, files: Iterable[MarkedFile]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(COLUMNS)
        for file in files:
            for mark in file.marks.leaves:
                confidence = None if mark.confidence is None else round(mark.confidence, 4)
                cells = [file.image, mark.field, mark.pointer, mark.truth, mark.value]
                cells += [int(mark.is_right), int(mark.is_loosely_right), mark.status, confidence]
                cells += [mark.page or file.page, file.error]
                writer.writerow(text_cell(c) if isinstance(c, str) else c for c in cells)
