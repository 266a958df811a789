"""/v1/jobs"""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...models.errors import ViscotError
from ...server.schemas.files import FileBody
from ...server.schemas.jobs import Status
from .files import AsyncFiles, Upload, upload_files
from .job import AsyncJob, Job, giving_jobs
from .job_upload import Reader, needed, reader_for
from .session import Resource, route

Data = Upload | FileBody


class AsyncJobs(Resource):
    _job_type = AsyncJob

    async def submit(
        self,
        kind: str,
        data: Data,
        *,
        image_root: Data | None = None,
        upload: bool = True,
        progress: bool = False,
        idempotency_key: str | None = None,
        reader: Reader | None = None,
        **options: Any,
    ) -> AsyncJob:
        """Queue a job. `options` are its kind's own, such as `questions`.

        A file or folder on this machine is uploaded, unless `upload` is false; a lone data file
        takes along the images that `reader` finds in its rows. Any other string is the server's to
        find: a file id, or a path under a data root.
        """
        session, files = self._session, AsyncFiles(self._session)
        given = {"data": data} | ({"image_root": image_root} if image_root else {})
        paths = {field: path for field, each in given.items() if upload and (path := local(each))}
        names, uploaded = dict[str, str](), dict[str, FileBody]()
        try:
            wanted = await session.offload(lambda: needed(paths, reader or reader_for(kind)))
            for field, source in given.items():
                if field in paths:
                    if wanted[field] or field == "data":
                        sent = await upload_files(session, paths[field], wanted[field], progress)
                        uploaded[field] = sent
                elif isinstance(source, str | os.PathLike | FileBody):
                    names[field] = source.id if isinstance(source, FileBody) else os.fspath(source)
                else:
                    uploaded[field] = await files.upload(source)
            names |= {field: file.id for field, file in uploaded.items()}
            job = await session.call(
                self._job_type,
                "POST",
                "/v1/jobs",
                json=options | names | {"kind": kind},
                headers={"Idempotency-Key": idempotency_key or uuid.uuid4().hex},
            )
            return job.bound(session)
        finally:
            for file in uploaded.values():  # a job keeps its own hold on them
                with suppress(ViscotError):  # which must not hide the job, or why there is none
                    await files.delete(file.id)

    async def get(self, job_id: str) -> AsyncJob:
        job = await self._session.call(self._job_type, "GET", route("jobs", job_id))
        return job.bound(self._session)

    async def list(
        self, *, status: Status | None = None, limit: int | None = None
    ) -> list[AsyncJob]:
        """Newest first."""
        jobs = await self._session.listed(self._job_type, "/v1/jobs", limit, status=status)
        return [job.bound(self._session) for job in jobs]


class Jobs(Resource):
    _job_type = Job

    submit = giving_jobs(AsyncJobs.submit)
    get = giving_jobs(AsyncJobs.get)
    list = giving_jobs(AsyncJobs.list)


def local(source: Data) -> Path | None:
    """A path object must exist here. A string that does not is a name for the server."""
    if not isinstance(source, str | os.PathLike) or source == "":
        return None
    path = Path(source).expanduser()
    return path.resolve(strict=True) if path.exists() or not isinstance(source, str) else None
