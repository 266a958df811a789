"""One job: its fields as last seen, and what can be done with it."""

import os
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from pathlib import Path
from typing import Any, Concatenate, Self, overload

import httpx
from pydantic import PrivateAttr

from ...models.errors import InputError
from ...server.schemas.common import WarningBody
from ...server.schemas.files import Deleted
from ...server.schemas.jobs import JobBody, JobProgress, Metric
from .blocking import Arguments, blocking
from .errors import JobCancelled, JobFailed, NoReply, ServerError, TimedOut, Unavailable
from .notebook import card
from .progress import job_bar, progress_text
from .results import Result
from .saving import Folder, destination
from .session import CONNECT_SECONDS, Session, backoff, route

JobEvent = JobProgress | WarningBody | Metric

_GLANCE = 2  # seconds of silence after which a wait that has a time-out looks at the clock


class JobState(Result, JobBody):
    _session: Session = PrivateAttr()

    def bound(self, session: Session) -> Self:
        self._session = session
        return self

    def _become(self, newer: "JobState") -> Self:
        for field, value in newer:
            setattr(self, field, value)
        self._body = newer.body
        return self

    async def _act(self, method: str, *action: str) -> Self:
        path = route("jobs", self.id, *action)
        return self._become(await self._session.call(JobState, method, path))

    async def _events(self, timeout: float | None = None) -> AsyncGenerator[JobEvent]:  # noqa: ASYNC109
        """Progress, warnings and metrics, until the job ends. A failure raises `JobFailed`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        # A stream that breaks is opened again. It then repeats itself, which is left out.
        seen, failures = set[str](), 0
        while True:
            try:
                async with aclosing(self._stream(deadline)) as events:
                    async for event in events:
                        failures = 0
                        if isinstance(event, JobProgress):
                            yield event
                        elif (text := event.model_dump_json()) not in seen:
                            seen.add(text)
                            yield event
                return
            except (NoReply, ServerError) as error:
                if not _may_pass(error):
                    raise
                if deadline is not None and time.monotonic() >= deadline:
                    message = f"The job {self.id} has not ended after {timeout:g} s. It goes on."
                    raise TimedOut(message) from None
                if deadline is None or not isinstance(error, TimedOut):
                    if failures >= self._session.max_retries:
                        raise
                    await self._session.sleep(min(backoff(failures), _left(deadline)))
                    failures += 1

    async def _stream(self, deadline: float | None) -> AsyncGenerator[JobEvent]:
        """One connection's events, which also keep the job's fields up to date."""
        silence = httpx.Timeout(CONNECT_SECONDS, read=min(max(_left(deadline), 0.5), _GLANCE))
        events = self._session.events(
            {"progress": JobProgress, "warning": WarningBody, "metric": Metric, "result": JobState},
            "GET",
            route("jobs", self.id, "events"),
            retries=0,  # `_events` does its own, within the deadline
            timeout=httpx.USE_CLIENT_DEFAULT if deadline is None else silence,
        )
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, JobState):
                        self._become(event)
                        return
                    if isinstance(event, JobProgress):
                        self.progress = event
                    elif isinstance(event, WarningBody) and event not in self.warnings:
                        self.warnings.append(event)
                    yield event
                    if not _left(deadline) and self.progress.stage != "ended":
                        raise TimedOut("The time is up.")
        except ServerError as error:
            if error.status is None and (await self._act("GET")).status == "failed":
                raise JobFailed(error.body) from None
            raise

    def _content_path(self, filename: str) -> str:
        ids = {file.filename: file.id for file in self.files}
        if filename not in ids:
            held = f"it has {', '.join(ids)}" if ids else f"its status is {self.status}"
            raise InputError(f"The job has no file {filename!r}: {held}.")
        return route("files", ids[filename], "content")

    def _repr_html_(self) -> str:
        facts = [self.id, progress_text(self.progress), *(file.filename for file in self.files)]
        text = f"{self.kind}: {self.status}" + (f"\n{self.error.message}" if self.error else "")
        return card(text, filter(None, facts), [], self.warnings)


class AsyncJob(JobState):
    events = JobState._events

    async def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:  # noqa: ASYNC109
        """Until the job has succeeded. Otherwise `JobFailed`, `JobCancelled` or `TimedOut`."""
        with job_bar(shown=progress) as show:
            async with aclosing(self._events(timeout)) as events:
                async for event in events:
                    show(event)
        if self.status != "succeeded":
            raise JobCancelled(f"The job {self.id} was cancelled.")
        return self

    async def refresh(self) -> Self:
        return await self._act("GET")

    async def cancel(self) -> Self:
        """Stop the job, and keep its finished items."""
        return await self._act("POST", "cancel")

    async def resume(self) -> Self:
        """Let a failed or cancelled job go on."""
        return await self._act("POST", "resume")

    async def delete(self) -> Deleted:
        """Stop the job, and remove it with its results."""
        return await self._session.call(Deleted, "DELETE", route("jobs", self.id))

    async def read(self, filename: str) -> bytes:
        """One of the job's `files`."""
        return (await self._session.read("GET", self._content_path(filename))).content

    async def download(self, filename: str, path: str | os.PathLike[str]) -> Path:
        """`path` is replaced only by the whole file."""
        return await self._session.download(self._content_path(filename), path)

    async def download_all(self, folder: Folder) -> list[Path]:
        """They replace only an earlier such job's files. Past any other, they take a free name."""
        from ...pipelines.datasets import inside  # it changes Pillow's limits for the process

        if self.status != "succeeded":
            raise InputError(f"The job has no files: its status is {self.status}.")
        out = destination(folder, self.kind)
        with out.receiving() as partial:
            for name in (file.filename for file in self.files):
                await self._session.download(self._content_path(name), inside(partial, name))
        return [out.placed[file.filename] for file in self.files]


@overload
def giving_jobs(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, AsyncJob]],
) -> Callable[Concatenate[Any, Arguments], "Job"]: ...
@overload
def giving_jobs(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, list[AsyncJob]]],
) -> Callable[Concatenate[Any, Arguments], list["Job"]]: ...
def giving_jobs(method: Callable[..., Any]) -> Callable[..., Any]:
    """`blocking`, for a method whose jobs are of its own object's sort."""
    return blocking(method)


class Job(JobState):
    wait = giving_jobs(AsyncJob.wait)
    events = blocking(AsyncJob.events)
    refresh = giving_jobs(AsyncJob.refresh)
    cancel = giving_jobs(AsyncJob.cancel)
    resume = giving_jobs(AsyncJob.resume)
    delete = blocking(AsyncJob.delete)
    read = blocking(AsyncJob.read)
    download = blocking(AsyncJob.download)
    download_all = blocking(AsyncJob.download_all)


def _may_pass(error: NoReply | ServerError) -> bool:
    """A job outlives a restart of its server, during which a proxy gives 502 or 504."""
    return isinstance(error, NoReply | Unavailable) or error.status in (502, 504)


def _left(deadline: float | None) -> float:
    return float("inf") if deadline is None else max(0, deadline - time.monotonic())
