"""The `annotate` job: boxes, questions and reasoning steps for the user's images."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ....models.errors import NoResult
from ....pipelines.datasets import Draft, drafts
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.events import Notice
from ....pipelines.training.annotation import (
    Annotator,
    Options,
    Outcome,
    Summary,
    export,
    summarise,
)
from ...pool import infill_roles, roles
from ...schemas.annotate import AnnotateRequest
from ..kind import Kind, identity
from ..rows import sound_rows

Page = tuple[Draft, ...]  # the rows about one image


class AnnotateJob(Kind[AnnotateRequest, Page, list[Outcome]]):
    request_type, record_type = AnnotateRequest, list[Outcome]

    def check(self) -> int:
        pages: dict[tuple[Path, int], list[Draft]] = defaultdict(list)
        for draft in sound_rows(drafts, self.context, self.request.skip_bad):
            pages[draft.image, draft.page or 1].append(draft)
        self._pages = [tuple(page) for page in pages.values()]
        return len(self._pages)

    async def load(self) -> Mapping[str, str]:
        request, context, pool = self.request, self.context, self.context.resources.pool
        options = Options(
            request.questions_per_image,
            request.reasoning,
            request.replace_boxes,
            context.settings.max_pixels,
        )
        ocr, writer = await pool.get(roles.ocr), None
        if any(map(options.needs_writer, chain.from_iterable(self._pages))):
            writer = await pool.get(infill_roles.writer) or (await context.model()).engine
        self._annotator = Annotator(context.resources.desk.reader, ocr.name, writer, options)
        return {"ocr": ocr.name} | ({"writer": identity(writer)} if writer else {})

    def items(self) -> Iterator[Page]:
        return iter(self._pages)

    async def work(self, item: Page, attempt: Attempt) -> list[Outcome]:
        outcomes = await self._annotator.annotate(item, attempt)
        for why in filter(None, (outcome.thought_missing for outcome in outcomes)):
            message = f"Some rows are kept without reasoning steps. {why}"
            self.context.warn(Notice("no_thought", message))
        return outcomes

    def fold(self, records: Iterable[list[Outcome]]) -> Summary:
        context = self.context
        if not (summary := summarise(chain.from_iterable(records))).kept:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary.dropped.items())
            first = next(each.doubt for each in chain.from_iterable(records) if each.doubt)
            raise NoResult(f"Every row was dropped: {reasons}. The first: {first.detail}")
        outcomes = (  # a record names its image where it was, and the data may have moved since
            replace(outcome, row=replace(outcome.row, image=page[0].image))
            for page, record in zip(self._pages, records, strict=True)
            for outcome in record
        )
        export(outcomes, context.output, context.roots, self.request.copy_images)
        if dropped := sum(summary.dropped.values()):
            total = dropped + summary.kept
            message = f"{dropped:,} of {total:,} rows were dropped. dropped.txt says why."
            context.warn(Notice("rows_dropped", message))
        return summary
