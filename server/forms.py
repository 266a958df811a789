"""Routes that take a multipart form as well as JSON, for `curl -F image=@receipt.jpg`."""

import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import UploadFile

from ..models.errors import InputError
from .schemas.common import Attached

_TEXT = {"image", "question", "expression", "model"}  # never JSON, even when they look like it
_LISTS = {"box", "include"}


class FormRoute(APIRoute):
    """The form becomes the JSON body that it stands for, so one schema checks both."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                request = _JsonRequest(request, await _fields(request))
            return await handle(request)

        return handler


def form_docs(**fields: str) -> dict[str, Any]:
    """OpenAPI for the form: the image, and these text fields with their examples."""
    properties = {name: {"type": "string", "examples": [text]} for name, text in fields.items()}
    schema = {
        "type": "object",
        "description": "Any field of the JSON body, with lists and objects written as JSON.",
        "properties": {"image": {"type": "string", "format": "binary"}, **properties},
        "required": ["image", *fields],
    }
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


class _JsonRequest(Request):
    def __init__(self, request: Request, fields: dict[str, Any]) -> None:
        headers = [(name, value) for name, value in request.headers.raw if name != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._fields = fields

    async def body(self) -> bytes:
        return b"{}"  # only tested for being empty

    async def json(self) -> dict[str, Any]:
        return self._fields


async def _fields(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    async with request.form(max_part_size=1 << 40) as form:  # the gate bounds the whole body
        for name, value in form.multi_items():
            if name in fields and name not in _LISTS:
                raise InputError(f"The form has more than one {name}.", param=name)
            if isinstance(value, UploadFile):
                fields[name] = await _upload(name, value)
            elif name in _LISTS:
                fields.setdefault(name, []).extend(_items(value))
            elif value or name in _TEXT:  # a form sends its blank fields too
                fields[name] = value if name in _TEXT else _json_or_text(value)
    return {name: value for name, value in fields.items() if value != []}


async def _upload(name: str, file: UploadFile) -> Attached:
    if name != "image":
        raise InputError(f"{name} can't be a file; only image can.", param=name)
    image = Attached("attached")
    image.content = await file.read()
    return image


def _items(text: str) -> list[Any]:
    """`[1, 2]`, `1,2` and `1 2` are the same list."""
    words = text.strip("[]() ").replace(",", " ").split()
    return [_json_or_text(word) for word in words if word != "null"]


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
