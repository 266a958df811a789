"""The `extract` job: a schema's fields, from every file."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from .....models.errors import InputError, NoResult, ViscotError
from .....pipelines.datasets import documents
from .....pipelines.documents.extraction import pipeline
from .....pipelines.documents.extraction.nodes import Node
from .....pipelines.documents.extraction.results import Extraction
from .....pipelines.documents.extraction.schema import parse
from .....pipelines.evaluation.attempts import Attempt
from .....pipelines.events import Notice
from .....pipelines.pages.decoder import read_page
from .....pipelines.pages.documents import Document
from ....schemas.common import WarningBody
from ....schemas.extract import ExtractJobRequest
from ....service.answer import field_bodies
from ....service.resources import Resources
from ...kind import Kind, identity
from ...rows import write_lines
from .records import Extracted, ExtractResult
from .spreadsheets import write_csv, write_workbook
from .tables import FileTable, tables_of


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # relative to the data


class ExtractJob(Kind[ExtractJobRequest, File, Extracted]):
    request_type, record_type = ExtractJobRequest, Extracted

    @classmethod
    async def admit(cls, request: ExtractJobRequest, resources: Resources) -> None:
        await asyncio.to_thread(parse, request.definition)

    def check(self) -> int:
        paths = documents(self.context.data)
        self._files = [File(path, self.context.name_of(path)) for path in paths]
        return len(self._files)

    async def load(self) -> Mapping[str, str]:
        self._model = await self.context.model(self.request.model)
        return {"model": identity(self._model.engine)}

    def items(self) -> Iterator[File]:
        return iter(self._files)

    async def work(self, item: File, attempt: Attempt) -> Extracted:
        record = Extracted(image=item.name, page=self.request.page)
        found = await attempt(partial(self._extraction, item.path))
        if isinstance(found, InputError) and found.param == "schema":
            raise found  # every file would meet it
        if isinstance(found, ViscotError):
            return record.model_copy(update={"error": str(found)})
        record.data, record.fields = found.data, field_bodies(found.fields)
        record.warnings = [WarningBody.model_validate(notice) for notice in found.warnings]
        return record

    def fold(self, records: Iterable[Extracted]) -> ExtractResult:
        output, (files, arrays) = self.context.output, tables_of(self._root)
        result = self._counted(records, files)
        write_lines(output / "extracted.jsonl", records)
        write_csv(output / "extracted.csv", files, records)
        for table in arrays:
            write_csv(output / f"extracted.{table.title}.csv", table, records)
        write_workbook(output / "extracted.xlsx", [files, *arrays], records)
        return result

    @cached_property
    def _root(self) -> Node:
        return parse(self.request.definition)

    async def _extraction(self, path: Path) -> Extraction:
        draw = partial(read_page, path, max_pixels=self.context.settings.max_pixels)
        document = await asyncio.to_thread(Document.opened, path, self.request.page, draw)
        extracting = pipeline.extract(
            self._model, document, self._root, self.context.resources.desk
        )
        async with aclosing(extracting) as events:
            async for event in events:
                if isinstance(event, Extraction):
                    return event
                await self.context.turn()  # a long file must not keep requests waiting
        raise AssertionError("the pipeline ended without its Extraction")

    def _counted(self, records: Iterable[Extracted], table: FileTable) -> ExtractResult:
        result, statuses, warned = ExtractResult(), Counter[str](), Counter[str]()
        for record in records:
            result.files += 1
            result.errors += record.error is not None
            result.needs_check += table.needs_check(record)
            statuses.update(field.status for field in record.fields.values())
            warned.update({warning.code for warning in record.warnings})
        if result.errors == result.files:
            first = next(iter(records))
            message = f"Nothing was extracted. The first error, in {first.image}: {first.error}"
            raise NoResult(message)
        if result.errors:
            message = f"{result.errors:,} of {result.files:,} rows hold an error, not data."
            self.context.warn(Notice("rows_with_errors", message))
        if warned:
            counts = ", ".join(f"{code} on {count:,}" for code, count in sorted(warned.items()))
            message = f"Of {result.files:,} rows, some have warnings: {counts}."
            self.context.warn(Notice("rows_with_warnings", message))
        return result.model_copy(update=statuses)
