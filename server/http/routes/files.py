"""Uploads and jobs' results, as OpenAI's file calls expect them."""

from itertools import islice
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field

from ....models.errors import InputError
from ...schemas.common import Body
from ...schemas.files import Deleted, FileBody, FileList
from ..bodies import BoundedRoute
from ..state import CurrentResources

router = APIRouter(prefix="/v1/files", tags=["files"], route_class=BoundedRoute)


class Upload(Body):
    file: UploadFile
    purpose: str = Field("user_data", max_length=64)
    """Kept for the caller to filter by. Any file serves any purpose."""


@router.post("")
def upload(
    form: Annotated[Upload, Form(media_type="multipart/form-data")], resources: CurrentResources
) -> FileBody:
    """Keep a file. Its id serves as an image, or as a job's `data` or `image_root`."""
    if not form.file.size:
        raise InputError("The file is empty.", param="file")
    name = PureWindowsPath(form.file.filename or "").name  # it takes either slash
    return resources.files.add(form.file.file, name or "upload", form.purpose)


@router.get("")
def list_files(
    resources: CurrentResources,
    purpose: str | None = None,
    order: Literal["asc", "desc"] = "desc",
    after: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 10_000,
) -> FileList:
    """Newest first. `after` is the last id of the page before."""
    listed = resources.files.listed(newest_first=order == "desc", after=after)
    files = list(islice((file for file in listed if purpose in (None, file.purpose)), limit + 1))
    return FileList(data=files[:limit], has_more=len(files) > limit)


@router.get("/{file_id}")
def describe_file(file_id: str, resources: CurrentResources) -> FileBody:
    return resources.files.get(file_id).about


@router.get("/{file_id}/content", response_class=FileResponse)
def download(file_id: str, resources: CurrentResources) -> FileResponse:
    """The bytes, always as an attachment: a browser must not run an upload as this site's page."""
    file = resources.files.get(file_id)
    headers = {"X-Content-Type-Options": "nosniff"}
    return FileResponse(file.path, headers=headers, filename=file.about.filename)


@router.delete("/{file_id}")
def delete_file(file_id: str, resources: CurrentResources) -> Deleted:
    """A job that was given the file keeps its own hold on it, and goes on."""
    resources.files.discard(resources.files.get(file_id).about.id)
    return Deleted(id=file_id, object="file")
