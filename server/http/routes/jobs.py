"""Submitting, following, stopping and deleting background jobs."""

import asyncio
import functools
import operator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Request, Response
from pydantic import WrapValidator

from ....models.errors import InputError
from ...jobs.curve import metrics_since
from ...jobs.kinds import KINDS
from ...runtime import Runtime
from ...schemas.common import ErrorBody
from ...schemas.files import Deleted
from ...schemas.jobs import JobBody, JobList, JobRequest, Status
from ...service.events import Events
from ..bodies import JsonRoute
from ..replies import MAY_STREAM, streamed
from ..state import CurrentRuntime

EVENT_SECONDS = 0.2  # the least time between two `progress` events

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=JsonRoute)


def _by_kind(fields: Any, _: object) -> JobRequest:
    """The union only documents the kinds: its own errors would name every one of them."""
    if not isinstance(fields, dict):
        raise InputError("The body must be a JSON object.")
    if not isinstance(name := fields.get("kind"), str) or name not in KINDS:
        raise InputError(f"kind: the kinds are {', '.join(KINDS)}.", param="kind")
    return KINDS[name].request_type.model_validate(fields)


_AnyRequest = functools.reduce(operator.or_, (kind.request_type for kind in KINDS.values()))


@router.post("", status_code=202)
async def submit(
    body: Annotated[_AnyRequest, WrapValidator(_by_kind), Body()],  # pyright: ignore[reportInvalidTypeForm]
    runtime: CurrentRuntime,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> JobBody:
    """Queue a job. The same `Idempotency-Key` and body give the same job again."""
    known = runtime.jobs.store.with_key
    if not (idempotency_key and await asyncio.to_thread(known, idempotency_key)):
        await KINDS[body.kind].admit(body, runtime.resources)  # a retry would find its name taken
    return (await runtime.jobs.submit(body, idempotency_key)).body()


@router.get("")
async def list_jobs(
    runtime: CurrentRuntime,
    status: Status | None = None,
    after: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> JobList:
    """Newest first. `after` is the last id of the page before."""
    store = runtime.jobs.store
    last = await asyncio.to_thread(store.get, after) if after else None
    jobs = await asyncio.to_thread(store.newest, limit + 1, last, status)
    return JobList(data=[job.body() for job in jobs[:limit]], has_more=len(jobs) > limit)


@router.get("/{job_id}")
async def describe_job(job_id: str, runtime: CurrentRuntime) -> JobBody:
    return (await asyncio.to_thread(runtime.jobs.store.get, job_id)).body()


@router.get("/{job_id}/events", response_class=Response, responses=MAY_STREAM)
async def events(job_id: str, request: Request, runtime: CurrentRuntime) -> Response:
    """`progress`, `warning` and `metric`, then `error` if the job fails, or `result`: the job."""
    return await streamed(request, _following(job_id, runtime))


@router.post("/{job_id}/cancel")
async def cancel(job_id: str, runtime: CurrentRuntime) -> JobBody:
    """Stop a job, and keep its finished items. A job that has ended stays as it is."""
    await runtime.jobs.cancel(job_id)
    return await describe_job(job_id, runtime)


@router.post("/{job_id}/resume")
async def resume(job_id: str, runtime: CurrentRuntime) -> JobBody:
    """Let a failed or cancelled job go on from its finished items."""
    await runtime.jobs.resume(job_id)
    return await describe_job(job_id, runtime)


@router.delete("/{job_id}")
async def delete_job(job_id: str, runtime: CurrentRuntime) -> Deleted:
    """Stop a job, and remove it with its results. Uploads stay."""
    await runtime.jobs.delete(job_id)
    return Deleted(id=job_id, object="job")


async def _following(job_id: str, runtime: Runtime) -> Events:
    """Read from the database, since the job may be another process's."""
    progress, warned, read = None, 0, 0
    while True:
        job = await describe_job(job_id, runtime)
        if job.progress != progress:
            yield "progress", (progress := job.progress)
        for warning in job.warnings[warned:]:
            yield "warning", warning
        warned = len(job.warnings)
        metrics, read = await asyncio.to_thread(metrics_since, runtime.resources, job, read)
        for metric in metrics:
            yield "metric", metric
        if job.status not in ("queued", "running"):
            yield ("error", ErrorBody(error=job.error)) if job.error else ("result", job)
            return
        await asyncio.sleep(EVENT_SECONDS)
