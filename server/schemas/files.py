"""The bodies of /v1/files, in OpenAI's shapes."""

from typing import Literal

from .common import Reply


class FileBody(Reply):
    id: str
    object: Literal["file"] = "file"
    bytes: int
    created_at: int
    """In seconds since 1970."""
    filename: str
    purpose: str
    """Whatever the upload said, or `job_output`."""
    status: Literal["processed"] = "processed"


class FileList(Reply):
    object: Literal["list"] = "list"
    data: list[FileBody]
    has_more: bool


class Deleted(Reply):
    id: str
    object: Literal["file", "job"]
    deleted: bool = True
