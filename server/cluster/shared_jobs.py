"""A job's items, done by all the answering replicas. Its holder alone stores what they come to."""

import asyncio
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, cast

from cachetools import TTLCache
from ray.serve.handle import DeploymentHandle

from ...models.errors import EngineError, InputError
from ...pipelines.evaluation.attempts import Attempt
from ...pipelines.events import Notice
from ..jobs.attempts import Attempts
from ..jobs.kind import Context, Kind, json_of
from ..jobs.kinds import KINDS
from ..jobs.workspace import Workspace
from ..schemas.common import new_id
from ..schemas.jobs import JobRequest
from ..service.resources import Resources
from .calls import call

# Those whose items leave nothing behind but their records and files in the scratch folder.
SPREAD_KINDS = frozenset({"answer", "benchmark", "infill", "infill_benchmark"})

AnyKind = Kind[Any, Any, Any]


@dataclass(frozen=True)
class Assignment:
    """What a replica needs to join one run of a job."""

    run_id: str
    job_id: str
    request: JobRequest
    data: Path
    image_root: Path | None
    models: dict[str, str]


@dataclass(frozen=True)
class Done:
    record: str  # as JSON
    answered: bool  # this and `error` are those of the item's `Attempts`
    error: EngineError | None
    warnings: list[Notice]


class Spread(AnyKind):
    """The holder's side: its own kind, but for `work`."""

    def __init__(self, kind: AnyKind, replicas: DeploymentHandle[Any]) -> None:
        super().__init__(kind.request, kind.context)
        self._kind, self._replicas, self.record_type = kind, replicas, kind.record_type

    def check(self) -> int:
        return self._kind.check()

    async def load(self) -> Mapping[str, str]:
        models, context = dict(await self._kind.load()), self.context
        self._assignment = Assignment(
            new_id("run"), context.job_id, self.request, context.data, context.image_root, models
        )
        return models

    def items(self) -> Iterator[Any]:
        return self._kind.items()

    def key(self, item: Any) -> str:
        return self._kind.key(item)

    async def work(self, item: Any, attempt: Attempt) -> object:
        work = self._replicas.work.options(session_id=ascii(self._kind.subject(item)))
        done: Done = await call(work, self._assignment, item)
        attempts = cast(Attempts, attempt)
        attempts.answered, attempts.error = done.answered, done.error
        for notice in done.warnings:
            self.context.warn(notice)
        return json_of(self.record_type).validate_json(done.record)

    def fold(self, records: Iterable[Any]) -> object:
        return self._kind.fold(records)


@dataclass(frozen=True)
class _Joined:
    kind: AnyKind
    warnings: list[Notice]  # those not yet sent to the holder


class Helper:
    """Any replica's side. It reads a job's data once, when its first item comes."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._runs = TTLCache[str, asyncio.Task[_Joined]](maxsize=64, ttl=600)
        self._timing = asyncio.Lock()  # items that are timed go one at a time on each replica

    async def work(self, assignment: Assignment, item: object) -> Done:
        joining = self._runs.get(assignment.run_id) or asyncio.create_task(self._join(assignment))
        self._runs[assignment.run_id] = joining  # which renews its time
        joined = await asyncio.shield(joining)
        attempts = Attempts(self._resources.settings, joined.kind.context.turn)
        async with nullcontext() if joined.kind.overlaps else self._timing:
            record = await joined.kind.stored_work(item, attempts)
        warnings, joined.warnings[:] = joined.warnings[:], []
        return Done(record, attempts.answered, attempts.error, warnings)

    async def _join(self, job: Assignment) -> _Joined:
        warnings: list[Notice] = []
        scratch = Workspace(self._resources, job.job_id).scratch
        with tempfile.TemporaryDirectory() as output:  # the holder's check has written the real one
            context = Context(
                self._resources,
                job.job_id,
                job.data,
                job.image_root,
                Path(output),
                scratch,
                warnings.append,
                measured=_holder_only,
                advanced=_holder_only,
            )
            kind = KINDS[job.request.kind](job.request, context)
            await asyncio.to_thread(kind.check)
            models = dict(await kind.load())
        if models != job.models:
            raise InputError(
                f"The job began with {job.models}, but one replica has {models}. Resume it once "
                "all the replicas serve the first.",
                code="model_changed",
            )
        return _Joined(kind, warnings)


def _holder_only(*_: object) -> NoReturn:
    raise AssertionError("a kind that reports its own progress is not spread")
