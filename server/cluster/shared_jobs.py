"""A job's items, done by all the answering replicas. Its holder alone stores what they come to."""

import asyncio
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn

from cachetools import TTLCache
from ray import serve
from ray.serve.handle import DeploymentHandle

from ...models.errors import EngineError, InputError
from ...pipelines.events import Notice
from ..jobs.attempts import Attempts
from ..jobs.kind import Context, Kind
from ..jobs.kinds import KINDS
from ..jobs.run import Run
from ..jobs.workspace import Workspace
from ..schemas.common import new_id
from ..schemas.jobs import JobRequest
from ..service.resources import Resources
from .calls import call

# Those whose items leave nothing behind but their records and files in the scratch folder.
SPREAD_KINDS = frozenset({"answer", "extract", "benchmark", "infill", "infill_benchmark"})

NAME = "Answering"  # the deployment of those replicas

AnyKind = Kind[Any, Any, Any]
_Joined = tuple[AnyKind, list[Notice]]  # with the warnings not yet sent to the holder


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


class SharedRun(Run):
    """The holder's side."""

    async def _do(self, kind: AnyKind, item: object, attempts: Attempts) -> str:
        if kind.request.kind not in SPREAD_KINDS:
            return await super()._do(kind, item, attempts)
        work = (await asyncio.to_thread(_replicas)).work
        places = kind.context.data, kind.context.image_root
        assignment = Assignment(self._name, self._id, kind.request, *places, self._models)
        done: Done = await call(
            work.options(session_id=ascii(kind.subject(item))), assignment, item
        )
        attempts.answered, attempts.error = done.answered, done.error
        for notice in done.warnings:
            self._warn(notice)
        return done.record

    @cached_property
    def _name(self) -> str:
        return new_id("run")


@cache
def _replicas() -> DeploymentHandle[Any]:
    return serve.get_deployment_handle(NAME)


class Helper:
    """Any replica's side. It reads a job's data once, when its first item comes."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._runs = TTLCache[str, asyncio.Task[_Joined]](maxsize=64, ttl=600)
        self._timing = asyncio.Lock()  # items that are timed go one at a time on each replica

    async def work(self, assignment: Assignment, item: object) -> Done:
        joining = self._runs.get(assignment.run_id) or asyncio.create_task(self._join(assignment))
        self._runs[assignment.run_id] = joining  # which renews its time
        kind, unsent = await asyncio.shield(joining)
        attempts = Attempts(self._resources.settings, kind.context.turn)
        async with nullcontext() if kind.overlaps else self._timing:
            record = await kind.stored_work(item, attempts)
        warnings, unsent[:] = unsent[:], []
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
                began_with=job.models,
            )
            kind = await asyncio.to_thread(KINDS[job.request.kind].of, job.request, context)
            await asyncio.to_thread(kind.check)
            models = dict(await kind.load())
        if models != job.models:
            raise InputError(
                f"The job began with {job.models}, but one replica has {models}. Resume it once "
                "all the replicas serve the first.",
                code="model_changed",
            )
        return kind, warnings


def _holder_only(*_: object) -> NoReturn:
    raise AssertionError("a kind that reports its own progress is not spread")
