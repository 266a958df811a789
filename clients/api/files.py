"""/v1/files"""

import io
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from PIL.Image import Image
from rich.console import Console
from rich.progress import open as open_with_bar

from ...server.schemas.files import Deleted, FileBody
from .blocking import blocking
from .images import file_bytes
from .job_upload import files_of, packed
from .session import Resource, Session, route

Upload = str | os.PathLike[str] | bytes | BinaryIO | Image


class AsyncFiles(Resource):
    async def upload(
        self,
        source: Upload,
        *,
        filename: str | None = None,
        purpose: str = "user_data",
        progress: bool = False,
    ) -> FileBody:
        """Keep a file on the server, to serve as an image or a job's data. A folder is zipped."""
        session = self._session
        if isinstance(source, str | os.PathLike):
            place = await session.offload(lambda: Path(source).expanduser().resolve(strict=True))
            files = await session.offload(lambda: files_of(place))
            return await upload_files(session, place, files, progress, filename, purpose)
        name = filename or Path(str(getattr(source, "name", "upload"))).name
        if isinstance(source, bytes | Image):
            source = io.BytesIO(await session.offload(lambda data=source: file_bytes(data)))
        return await _post(session, name, source, purpose)

    async def get(self, file_id: str) -> FileBody:
        return await self._session.call(FileBody, "GET", route("files", file_id))

    async def content(self, file_id: str) -> bytes:
        return (await self._session.read("GET", route("files", file_id, "content"))).content

    async def download(self, file_id: str, path: str | os.PathLike[str]) -> Path:
        """`path` is replaced only by the whole file."""
        return await self._session.download(route("files", file_id, "content"), path)

    async def delete(self, file_id: str) -> Deleted:
        return await self._session.call(Deleted, "DELETE", route("files", file_id))

    async def list(self, *, purpose: str | None = None, limit: int | None = None) -> list[FileBody]:
        """Newest first."""
        return await self._session.listed(FileBody, "/v1/files", limit, purpose=purpose)


class Files(Resource):
    upload = blocking(AsyncFiles.upload)
    get = blocking(AsyncFiles.get)
    content = blocking(AsyncFiles.content)
    download = blocking(AsyncFiles.download)
    delete = blocking(AsyncFiles.delete)
    list = blocking(AsyncFiles.list)


async def upload_files(
    session: Session,
    place: Path,
    files: Sequence[Path],
    progress: bool,
    filename: str | None = None,
    purpose: str = "user_data",
) -> FileBody:
    """`files` lie in the folder `place`, or beside the file `place`."""
    with ExitStack() as stack:
        path = await session.offload(lambda: stack.enter_context(packed(place, files)))
        console = Console(stderr=True, quiet=not progress)
        content = stack.enter_context(
            open_with_bar(
                path, "rb", description="Uploading", console=console, disable=not progress
            )
        )
        return await _post(session, filename or path.name, content, purpose)


async def _post(session: Session, name: str, content: BinaryIO, purpose: str) -> FileBody:
    return await session.call(
        FileBody,
        "POST",
        "/v1/files",
        files={"file": (os.fsencode(name).decode(errors="replace"), content)},
        data={"purpose": purpose},
        retries=None if content.seekable() else 0,  # a second try would send only the rest
    )
