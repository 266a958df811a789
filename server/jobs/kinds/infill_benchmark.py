"""The `infill_benchmark` job: hide real steps, and score what each method puts in their place."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path, PurePath

from ....models.errors import InputError, NoResult
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.evaluation.infill.duels import DUEL_PROMPT
from ....pipelines.evaluation.infill.hidden_steps import Hidden, hide
from ....pipelines.evaluation.infill.summary import InfillSetup, InfillSummary, summarise
from ....pipelines.evaluation.infill.trials import GapTrial, InfillBench, Retelling
from ....pipelines.evaluation.provenance import VERSION, Weights
from ....pipelines.evaluation.report.infill_page import infill_report
from ....pipelines.events import Notice
from ...pool import judge_roles
from ...schemas.infill_jobs import InfillBenchmarkRequest
from ..kind import Kind
from ..rows import write_json, write_lines
from ..stories import Corpus, Sequenced, check_work, models_for, weights_of, within_limits

Record = GapTrial | Retelling


@dataclass(frozen=True)
class _Gap:
    hidden: Hidden
    pool: tuple[Path, ...]


class InfillBenchmarkJob(Kind[InfillBenchmarkRequest, _Gap | Sequenced, Record]):
    request_type, record_type = InfillBenchmarkRequest, Record

    def check(self) -> int:
        request, corpus = self.request, Corpus.read(self.request, self.context)
        self._options = corpus.options
        self._methods = request.methods(has_images=corpus.options.images != "none")
        if "coi" in self._methods and corpus.options.images == "none":
            message = 'The rival `coi` is images alone: set `images` to "generate" or "retrieve".'
            raise InputError(message, param="rivals")
        pools = {each.story: each.pool for each in corpus.stories}
        hidden = hide(list(pools), request.per_story, request.limit, request.seed)
        if not hidden:
            message = "No step can be hidden: that takes a story with three texts in a row."
            raise InputError(message, param="data", code="no_rows")
        hidden = within_limits(
            hidden,
            lambda each: check_work(self.context, corpus.options, each.story, each.index),
            self.context,
            request.skip_bad,
        )
        self._gaps = [_Gap(each, pools[each.story]) for each in hidden]
        self._stories = [Sequenced(s, pools[s]) for s in dict.fromkeys(h.story for h in hidden)]
        self._retold = []
        if judge_roles.is_judged(self.context.settings, request.judge) and request.downstream:
            self._retold = [each for each in self._stories if self._fits(each)]
        elif request.stop_similarity is not None:
            raise InputError(
                "`stop_similarity` only applies to the downstream texts, which take a judge. A "
                "hidden step's gap is always filled.",
                param="stop_similarity",
            )
        return len(self._gaps) + len(self._retold)

    async def load(self) -> Mapping[str, str]:
        context, pool = self.context, self.context.resources.pool
        judge = await judge_roles.judge_for(pool, self.request.judge, context.model)
        scorer = await pool.get(judge_roles.scorer)
        models = await models_for(context, self._options, self._stories)
        if PurePath(scorer.name).name.lower() == PurePath(models.embedder.name).name.lower():
            raise InputError(
                f"{scorer.name} chooses the steps, so it can't also score them. Start the server "
                "with another --scorer or --embedder.",
                code="scorer_is_chooser",
            )
        max_pixels = context.settings.max_pixels
        self._bench = InfillBench(self._options, self._methods, models, scorer, judge, max_pixels)
        self._weights = weights_of(models) | {"scorer": Weights(scorer.name, None)}
        self._weights |= {"judge": Weights.of(judge)} if judge else {}
        return {role: str(weights) for role, weights in self._weights.items()}

    def items(self) -> Iterator[_Gap | Sequenced]:
        """A story's items are adjacent, so that they share the images of its given steps."""
        retold = {each.story: each for each in self._retold}
        for story, gaps in groupby(self._gaps, lambda gap: gap.hidden.story):
            yield from gaps
            if story in retold:
                yield retold[story]

    def subject(self, item: _Gap | Sequenced) -> str:
        return (item.hidden if isinstance(item, _Gap) else item).story.id

    async def work(self, item: _Gap | Sequenced, attempt: Attempt) -> Record:
        if isinstance(item, _Gap):
            return await self._bench.gap_trial(item.hidden, item.pool, attempt)
        return await self._bench.retelling(item.story, item.pool, attempt)

    def fold(self, records: Iterable[Record]) -> InfillSummary:
        trials, output = list(records), self.context.output
        gaps = [trial for trial in trials if isinstance(trial, GapTrial)]
        retellings = [trial for trial in trials if isinstance(trial, Retelling)]
        if all(gap.methods[method].error for gap in gaps for method in self._methods):
            first = gaps[0].methods["vcot"].error
            raise NoResult(f"No gap could be filled. The first error: {first}")
        chosen = self.request.model_dump(include={"per_story", "limit", "pool_size"})
        setup = InfillSetup(
            version=VERSION,
            options=asdict(self._options) | chosen,
            models=self._weights,
            judge_prompt=DUEL_PROMPT if self._bench.judge else None,
        )
        result = summarise(gaps, retellings, setup, self.request.seed)
        (output / "report.html").write_text(infill_report(gaps, result), encoding="utf-8")
        write_json(output / "summary.json", result)
        write_lines(output / "steps.jsonl", gaps)
        if retellings:
            write_lines(output / "downstream.jsonl", retellings)
        errors = [filling.error for gap in gaps for filling in gap.methods.values()]
        errors += [error for retelling in retellings for error in retelling.errors.values()]
        self._warn_of("failed_infillings", "Infilling", errors)
        self._warn_of("judge_failed", "The judge", [d.error for t in trials for d in t.duels])
        return result

    def _fits(self, each: Sequenced) -> bool:
        try:
            check_work(self.context, self._options, each.story)
        except InputError as error:
            self.context.warn(Notice("not_retold", f"A story is not retold: {error}"))
            return False
        return True

    def _warn_of(self, code: str, subject: str, errors: Iterable[str | None]) -> None:
        if said := [error for error in errors if error]:
            message = f"{subject} failed {len(said):,} times, which are not scored. The first: "
            self.context.warn(Notice(code, message + said[0]))
