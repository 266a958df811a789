"""The `benchmark` job: every arm answers every labelled question."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from pydantic import RootModel

from ....models.errors import EngineError, InputError
from ....pipelines.datasets import Question, questions
from ....pipelines.evaluation.arms import Arm
from ....pipelines.evaluation.judge import JUDGE_PROMPT, Judge
from ....pipelines.evaluation.provenance import VERSION, ArmSetup, Setup, Weights
from ....pipelines.evaluation.report import benchmark_report
from ....pipelines.evaluation.sheet import Sheet
from ....pipelines.evaluation.summary import Summary, summarise
from ....pipelines.evaluation.trials import Bench, Trial, image_of, lineup
from ....pipelines.events import Notice
from ...schemas.benchmark import NAMED_ARMS, ArmFields, BenchmarkRequest
from ..kind import Kind, identity
from ..rows import Unwrapped, sound_rows, write_lines

_ALIASES = ("auto", "paper")  # each comes to one of the other arms, so they run only by name


@dataclass(frozen=True, kw_only=True)
class BenchmarkResult(Summary):
    setup: Setup


class BenchmarkJob(Kind[BenchmarkRequest, Question, RootModel[Trial]]):
    request_type, record_type = BenchmarkRequest, RootModel[Trial]
    overlaps = False

    def check(self) -> int:
        rows = sound_rows(questions, self.context, self.request.skip_bad)
        self._questions = {each.id: each for each in lineup(rows, self.request.limit)}
        return len(self._questions)

    async def load(self) -> Mapping[str, str]:
        request = self.request
        self._model = await self.context.model(request.model)
        self._fields = request.named_arms or self._default_arms()
        self._arms = [await self._arm(name, fields) for name, fields in self._fields.items()]
        if request.baseline not in (None, *self._fields):
            message = f"The baseline must be one of the arms: {', '.join(self._fields)}."
            raise InputError(message, param="baseline")
        judge = await self.context.runtime.judging.engine(
            bool(request.judge_prompt) or request.judge
        )
        self._judge = judge and Judge(judge, request.judge_prompt or JUDGE_PROMPT)
        return {"model": identity(self._model.engine)} | (
            {"judge": identity(judge)} if judge else {}
        )

    def items(self) -> Iterator[Question]:
        if not self._bench.arms:
            message = "No arm applies to this data: `given` needs boxes, and `none` needs answers."
            raise InputError(message, param="arms")
        return iter(self._questions.values())

    async def work(self, item: Question) -> RootModel[Trial]:
        return self.record_type(await self._bench.trial(item))

    def fold(self, records: Iterable[RootModel[Trial]]) -> RootModel[BenchmarkResult]:
        trials, output = Unwrapped(records), self.context.output
        arms = self._arms if self.request.named_arms else self._bench.arms
        sheet = Sheet(trials, [arm.name for arm in arms])
        if not sheet.has("seconds"):
            raise EngineError(
                f"No question could be answered. The first error: {sheet.first_error}"
            )
        one_pass = next((arm.name for arm in self._bench.arms if arm.one_pass), None)
        summary = summarise(sheet, self.request.baseline or one_pass, self.request.seed)
        setup = self._setup(arms)
        self._warn_of(sheet, summary)
        report = benchmark_report(
            trials, sheet, summary, setup, lambda trial: image_of(self._questions[trial.id])
        )
        result = RootModel[BenchmarkResult](BenchmarkResult(**vars(summary), setup=setup))
        (output / "report.html").write_text(report, encoding="utf-8")
        (output / "summary.json").write_text(result.model_dump_json(indent=2), encoding="utf-8")
        write_lines(output / "questions.jsonl", records)
        return result

    @cached_property
    def _bench(self) -> Bench:
        context = self.context
        folder = context.data if context.data.is_dir() else context.data.parent
        return Bench(
            [arm for arm in self._arms if any(map(arm.applies_to, self._questions.values()))],
            self.request.seed,
            salt=uuid.uuid4().hex,
            roots=[root.resolve() for root in (folder, context.image_root) if root],
            judge=self._judge,
            wait_turn=context.turn,
        )

    def _default_arms(self) -> dict[str, ArmFields]:
        allowed = {
            name: fields
            for name, fields in NAMED_ARMS.items()
            if name not in _ALIASES and fields.to_arm(name, self._model).suits_its_model
        }
        return allowed or {"none": NAMED_ARMS["none"]}  # whose refusal will say what is wrong

    async def _arm(self, name: str, fields: ArmFields) -> Arm:
        arm = fields.to_arm(name, await self.context.model(fields.model or self.request.model))
        try:
            arm.check()
        except InputError as error:
            raise InputError(f"The arm {name!r}: {error}", param="arms", code=error.code) from error
        return arm

    def _setup(self, arms: Iterable[Arm]) -> Setup:
        return Setup(
            version=VERSION,
            model=Weights.of(self._model.engine),
            seed=self.request.seed,
            judge=self._judge and Weights.of(self._judge.engine),
            judge_prompt=self._judge and self._judge.prompt,
            arms={arm.name: ArmSetup.of(arm, self._fields[arm.name].as_given()) for arm in arms},
        )

    def _warn_of(self, sheet: Sheet, summary: Summary) -> None:
        warn, arms = self.context.warn, summary.arms
        if failed := sum(arm.failed for arm in arms.values()):
            message = (
                f"{failed:,} answers failed and are not scored. The first: {sheet.first_error}"
            )
            warn(Notice("failed_answers", message))
        if failed := sum(arm.judge_failed for arm in arms.values()):
            message = (
                f"The judge failed on {failed:,} answers. The first: {sheet.first_judge_error}"
            )
            warn(Notice("judge_failed", message))
        for name in (name for name, arm in arms.items() if not arm.n + arm.failed):
            warn(Notice("idle_arm", f"The arm {name!r} applies to none of these questions."))
        if summary.baseline is None and sheet.has("anls"):
            warn(
                Notice("no_baseline", "Without the arm `none` or a `baseline`, no gains are given.")
            )
