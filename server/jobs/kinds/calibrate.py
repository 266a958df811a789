"""The `calibrate` job: a better locator from the data's boxes, served as a new model."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pydantic import BaseModel

from ....models.engine import Head
from ....models.errors import InputError, NoResult, ViscotError
from ....pipelines.datasets import Question, originals, questions
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.events import Notice
from ....pipelines.pages.decoder import read_page
from ....pipelines.training.calibration.contest import Entrant, calibrate, require_enough
from ....pipelines.training.calibration.measures import BoxScores
from ....pipelines.training.calibration.sightings import (
    WHAT_IT_NEEDS,
    Sighting,
    require_insight,
    sight,
)
from ....pipelines.visual_cot.probe import CalibratedLocator
from ...pool.roles import engine_spec
from ...schemas.calibrate import CalibrateRequest
from ...schemas.common import Reply
from ...service.resources import Resources
from ..kind import Kind, identity
from ..rows import sound_rows

DEFAULT_QUESTIONS, DEFAULT_IMAGES = 1000, 250  # an image costs more than a question


class CalibrateResult(Reply):
    model: str
    locator: CalibratedLocator
    """What `auto` now stands for."""
    winner: Entrant
    heads: list[Head]
    """Of the locator `attention`. Empty where the family's own did as well."""
    questions: int
    images: int
    held_out: dict[Entrant, BoxScores]
    position_only: BoxScores


class Seen(BaseModel):
    question: str
    sighting: Sighting | None = None  # whose file is named from the scratch folder
    error: str | None = None


class CalibrateJob(Kind[CalibrateRequest, Question, Seen]):
    request_type, record_type = CalibrateRequest, Seen

    @classmethod
    async def admit(cls, request: CalibrateRequest, resources: Resources) -> None:
        await asyncio.to_thread(resources.pool.catalog.check_name, request.name)
        if resources.pool.served.loaded:
            require_insight((await resources.pool.model(request.model)).engine)
        elif request.model is None:  # known without the minutes that loading would take
            kind = await asyncio.to_thread(engine_spec(resources.settings).chosen_kind)
            if kind != "transformers":
                message = f"The {kind} engine shows no attention. {WHAT_IT_NEEDS}"
                raise InputError(message, param="model", code="unsupported")

    def check(self) -> int:
        context, limit = self.context, self.request.limit
        rows = sound_rows(questions, context, self.request.skip_bad)
        with_boxes = [row for row in rows if row.box]
        self._originals = originals(with_boxes, context.settings.max_pixels)
        by_image = defaultdict[str, list[Question]](list)
        for row in with_boxes:
            by_image[self._originals[row.id]].append(row)
        # In the order of a hash, so that a limit takes from every part of the data.
        groups = sorted(by_image.values(), key=lambda group: _digest(group[0].id))
        taken = chain.from_iterable(groups if limit else groups[:DEFAULT_IMAGES])
        self._questions = list(islice(taken, limit or DEFAULT_QUESTIONS))
        require_enough(len(self._questions), len({self._originals[q.id] for q in self._questions}))
        boxed = len(with_boxes)
        if boxed < len(rows):
            message = f"Rows without a box, which were left out: {len(rows) - boxed:,}."
            self.context.warn(Notice("rows_without_boxes", message))
        if not limit and len(self._questions) < boxed:
            message = f"Using {len(self._questions):,} of {boxed:,} boxes. Set `limit` for more."
            self.context.warn(Notice("rows_left_out", message))
        return len(self._questions)

    async def load(self) -> Mapping[str, str]:
        self._model = await self.context.model(self.request.model)
        require_insight(self._model.engine)
        return {"model": identity(self._model.engine)}

    def items(self) -> Iterator[Question]:
        return iter(self._questions)

    async def work(self, item: Question, attempt: Attempt) -> Seen:
        name = Path(f"{self.keys.of(item)}.safetensors")

        async def look() -> Sighting:
            max_pixels, file = self.context.settings.max_pixels, self.context.scratch / name
            page = await asyncio.to_thread(read_page, item.image, item.page, max_pixels)
            return await sight(self._model, item, page.image, self._originals[item.id], file)

        if isinstance(sighting := await attempt(look), ViscotError):
            return Seen(question=item.id, error=str(sighting))
        return Seen(question=item.id, sighting=replace(sighting, file=name))

    def fold(self, records: Iterable[Seen]) -> CalibrateResult:
        context, sightings = self.context, self._sightings(records)
        outcome = calibrate(self._model, sightings)
        calibration, folder = outcome.calibration, context.scratch / "model"
        calibration.save(folder)
        assert calibration.locator
        if outcome.held_out[outcome.winner].hit_rate <= outcome.position_only.hit_rate:
            message = "On the held-out images, no locator did better than one constant box."
            context.warn(Notice("no_better_than_position", message))
        result = CalibrateResult(
            model=context.resources.pool.catalog.add(
                folder,
                self.request.name,
                base=self._model.engine.name,
                job=context.job_id,
                revision=self._model.engine.revision,
            ),
            locator=calibration.locator,
            winner=outcome.winner,
            heads=list(calibration.heads),
            questions=len(sightings),
            images=len({each.image for each in sightings}),
            held_out=outcome.held_out,
            position_only=outcome.position_only,
        )
        (context.output / "summary.json").write_text(result.model_dump_json(indent=2), "utf-8")
        return result

    def _sightings(self, records: Iterable[Seen]) -> list[Sighting]:
        sightings, failures = [], []
        for record in records:
            seen = record.sighting
            seen = seen and replace(seen, file=self.context.scratch / seen.file)
            if seen and seen.is_intact():
                # Rows added since an earlier run may have shown its image to be a copy.
                sightings.append(replace(seen, image=self._originals[record.question]))
            else:
                failures.append(f"{record.question}: {record.error or 'Its draft was lost.'}")
        if not sightings:
            raise NoResult(f"Every question failed. The first is {failures[0]}")
        if failures:
            (self.context.output / "failed.txt").write_text("\n".join(failures) + "\n", "utf-8")
            message = f"Questions that failed: {len(failures):,}. The first is {failures[0]}"
            self.context.warn(Notice("failed_questions", message))
        return sightings


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
