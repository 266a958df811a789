"""The job itself. It reads every file, then looks at the boxes, then tries the base model."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from .....models.errors import InputError, NoResult
from .....pipelines.datasets import LabelledFile, Problem, Question, labelled_rows
from .....pipelines.documents.extraction.nodes import Leaf, Rows, parts_of, step_to
from .....pipelines.evaluation.attempts import Attempt
from .....pipelines.evaluation.extraction.truths import Fitting
from .....pipelines.evaluation.trials import name_within
from .....pipelines.events import Notice
from .....pipelines.grounding.learned.wordings import plain
from .....pipelines.training.calibration import contest
from .....pipelines.training.calibration.sightings import WHAT_IT_NEEDS, Sighting, require_insight
from .....pipelines.training.teaching.course import teach
from .....pipelines.training.teaching.records import LEAST_FILES, Doubt, Paper
from .....pipelines.visual_cot.probe import Calibration
from ....pool.roles import engine_spec
from ....schemas.calibrate import CalibrateRequest
from ....service.resources import Resources
from ...kind import Kind, identity
from ...rows import sound_rows, write_json
from .answers import Answers, Read, Tried
from .boxes import Boxes, Seen
from .examples import Example, Examples
from .results import DOUBTS_FILE, MAX_TOPICS, TOPICS_FILE, CalibrateResult, listed, reported

Item = Example | Question
Record = Read | Seen | Tried


class CalibrateJob(Kind[CalibrateRequest, Item, Record]):
    request_type, record_type = CalibrateRequest, Record

    @classmethod
    async def admit(cls, request: CalibrateRequest, resources: Resources) -> None:
        await asyncio.to_thread(resources.pool.catalog.check_name, request.name)

    def check(self) -> int:
        context, request = self.context, self.request
        self._parts: list[Leaf | Rows] = []
        rows = sound_rows(self._read, context, request.skip_bad)
        leaves = [part for part in self._parts if isinstance(part, Leaf)]
        self._examples = examples = Examples(rows, leaves, request.limit)
        self._answers = self._boxes = None
        if examples.taken:
            self._answers = Answers(examples, request.trial_seconds, context, self.keys)
        boxed = [row for row in rows if isinstance(row, Question) and row.box]
        try:
            if boxed:
                self._require_attention()
            self._boxes = Boxes(boxed, request.limit, context)
        except InputError as error:
            self._do_without_boxes(error, is_news=bool(boxed))
        if not examples.taken and len(boxed) < len(rows):
            message = f"Rows without a box, which were left out: {len(rows) - len(boxed):,}."
            context.warn(Notice("rows_without_boxes", message))
        if not request.limit and len(examples.taken) < len(examples.teachable):
            counts = f"{len(examples.taken):,} of {len(examples.teachable):,}"
            context.warn(Notice("rows_left_out", f"Using {counts} files. Set `limit` for more."))
        self._questions = self._boxes.questions if self._boxes else []
        self._underway, self._turn = [0, 0, 0], asyncio.Condition()  # items in each phase
        return len(self._questions) + 2 * len(examples.taken)

    async def load(self) -> Mapping[str, str]:
        self._model = model = await self.context.model(self.request.model)
        if self._boxes:
            try:
                require_insight(model.engine)
            except InputError as error:
                self._do_without_boxes(error)
        self._base, weights = await asyncio.to_thread(self._inherited)
        if self._answers:
            await self._answers.load(model, weights)
        return {"model": identity(model.engine)}

    def items(self) -> Iterator[Item]:
        examples = self._examples.taken
        return chain(examples, self._questions, (replace(x, is_trial=True) for x in examples))

    def seconds_left(self, items: int, pace: float) -> float:
        trials = min(items, len(self._examples.taken))
        budgeted = self._answers.budget.seconds_left(trials) if self._answers else 0
        return (items - trials) * pace + budgeted

    async def work(self, item: Item, attempt: Attempt) -> Record:
        """OCR and the model slow each other badly, so a phase waits for those before it."""
        phase = 1 if isinstance(item, Question) else 2 * item.is_trial
        self._underway[phase] += 1
        try:
            async with self._turn:
                await self._turn.wait_for(lambda: not any(self._underway[:phase]))
            if isinstance(item, Question):
                if not self._boxes:  # as loading has shown
                    return Seen(question=item.id)
                return await self._boxes.seen(self._model, item, self.keys.of(item), attempt)
            assert self._answers
            step = self._answers.tried if item.is_trial else self._answers.read
            return await step(item, attempt)
        finally:
            self._underway[phase] -= 1
            async with self._turn:
                self._turn.notify_all()

    def fold(self, records: Iterable[Record]) -> CalibrateResult:
        context, engine, base = self.context, self._model.engine, self._base
        papers, sightings = self._sound(list(records))
        outcomes = teach(papers) if papers else []
        new = [each.lesson for each in outcomes if each.lesson]
        replaced = {plain(each.wording) for each in new}
        lessons = (*new, *(each for each in base.lessons if plain(each.wording) not in replaced))
        calibration, fields = replace(base, lessons=lessons), {}
        if won := self._contest(sightings):
            # With lessons, a question that was not taught must be answered as the base answers it.
            fitted = won.calibration
            kept = replace(calibration, heads=fitted.heads, probe=fitted.probe or base.probe)
            calibration = kept if lessons else fitted
            fields = vars(won) | {
                "locator": None if lessons else fitted.locator,
                "heads": fitted.heads,
                "questions": len(sightings),
                "images": len({each.image for each in sightings}),
            }
        topics = reported(outcomes, self._contradictions(), context.output)
        calibration.save(folder := context.scratch / "model")
        name = context.resources.pool.catalog.add(
            folder,
            self.request.name,
            base=engine.name,
            job=context.job_id,
            revision=engine.revision,
        )
        tried = sum(len(paper.trials) == len(paper.labels) for paper in papers)
        result = CalibrateResult(
            model=name,
            topics=topics,
            notes=list(self._notes(len(papers), tried, len(outcomes))),
            files=len(papers),
            files_tried=tried,
            **fields,
        )
        write_json(context.output / "summary.json", result)
        return result

    def _read(self, *reading: Any) -> Sequence[Question | LabelledFile | Problem]:
        rows = list(labelled_rows(*reading))
        if not any(isinstance(row, LabelledFile) for row in rows):
            if self.request.definition and any(isinstance(row, Question) for row in rows):
                message = "`schema` is for rows with fields, and these rows have questions."
                raise InputError(message, param="schema")
            return rows
        files = [row for row in rows if not isinstance(row, Question)]
        fitting = Fitting.of(files, self.request.definition)
        self._parts = list(parts_of(fitting.root))
        files = [row if isinstance(row, Problem) else fitting.fitted(row) for row in files]
        if fitting.unasked:
            message = f"The schema lacks these fields: {listed(list(fitting.unasked))}."
            self.context.warn(Notice("fields_not_learned", message))
        return files

    def _require_attention(self) -> None:
        """As far as is known without the minutes that loading would take."""
        if self.request.model:
            return
        if served := self.context.resources.pool.served.loaded:
            require_insight(served.engine)
        elif (kind := engine_spec(self.context.settings).chosen_kind()) != "transformers":
            message = f"The {kind} engine shows no attention. {WHAT_IT_NEEDS}"
            raise InputError(message, param="model", code="unsupported")

    def _do_without_boxes(self, error: InputError, is_news: bool = True) -> None:
        if not self._answers:
            most = max(self._examples.answered.values(), default=0)
            found = "`limit` leaves fewer" if most >= LEAST_FILES else f"the most here is {most}"
            raise InputError(
                "Nothing can be learned from this data. Learning from answers needs a question, or "
                f"a field outside arrays, that is answered in {LEAST_FILES} files, and {found}. "
                f"{error}",
                param=error.param,
                code=error.code,
            )
        self._boxes = None
        if is_news:
            self.context.warn(Notice("boxes_not_used", f"Only the answers are used. {error}"))

    def _inherited(self) -> tuple[Calibration, object]:
        """Its whole calibration, whatever this engine serves of it, and what its trials rest on."""
        model, settings = self._model, self.context.settings
        base, weights = Calibration(), (model.engine.name, model.engine.revision, None, None)
        if entry := self.context.resources.pool.catalog.find(model.engine.name):
            made = entry.manifest
            weights = made.base, made.base_revision, made.checkpoint, made.adapter
            base = Calibration.load(entry.calibration) if entry.calibration else base
        own = model.engine.revision if base.locator == "learned" else None  # its probe's job
        habits = model.dialect.name, model.writes_boxes, base.locator, base.heads, own
        return base, (weights, habits, settings.engine_url)

    def _sound(self, records: Sequence[Record]) -> tuple[list[Paper], list[Sighting]]:
        seen = (each for each in records if isinstance(each, Seen))
        papers, unread = self._answers.papers(records) if self._answers else ([], [])
        sightings, unseen = self._boxes.sightings(seen) if self._boxes else ([], [])
        if failures := unread + unseen:
            if not (papers or sightings):
                raise NoResult(f"Every question failed. The first is {failures[0]}")
            (self.context.output / "failed.txt").write_text("\n".join(failures) + "\n", "utf-8")
            message = f"Files or questions that failed: {len(failures):,}. The first is "
            self.context.warn(Notice("failed_questions", message + failures[0]))
        return papers, sightings

    def _contest(self, sightings: Sequence[Sighting]) -> contest.Outcome | None:
        try:
            won = contest.calibrate(self._model, sightings) if self._boxes else None
        except InputError as error:  # too many have failed
            return self._do_without_boxes(error)
        if won and won.held_out[won.winner].hit_rate <= won.position_only.hit_rate:
            message = "On the held-out images, no locator did better than one constant box."
            self.context.warn(Notice("no_better_than_position", message))
        return won

    def _contradictions(self) -> Iterator[tuple[str, Doubt]]:
        for (image, page), labels in self._examples.contradictions:
            file = name_within(self.context.roots[::-1], image)
            for label in labels:
                given = str(label.answers[0]) if label.answers else ""
                yield label.topic.name, Doubt(label.row, file, given, page=page)

    def _notes(self, files: int, tried: int, topics: int) -> Iterator[str]:
        if tried < files:
            yield (
                f"The base model was tried on {tried:,} of {files:,} files, as time allowed. To "
                "try more, allow more trial seconds or calibrate again: the trials add up."
            )
        taken = {label.topic for each in self._examples.taken for label in each.labels}
        if rare := [topic.name for topic in self._examples.answered if topic not in taken]:
            yield f"Answered in fewer than {LEAST_FILES} files, so not learned: {listed(rare)}."
        arrays = (part for part in self._parts if isinstance(part, Rows))
        if names := ["".join(map(step_to, array.path)) for array in arrays]:
            yield f"Arrays are not learned, and are extracted as before: {listed(names)}."
        if clashes := self._examples.contradictions:
            first = " and ".join(label.row for label in clashes[0][1][:2])
            yield (
                f"Rows that answer one question about one file in two ways were left out, such as "
                f"{first}. All {len(clashes):,} cases are in {DOUBTS_FILE}."
            )
        if topics > MAX_TOPICS:
            yield f"These are the first {MAX_TOPICS} of {topics:,} topics. {TOPICS_FILE} has all."
