"""Request bodies, read at a bounded cost: JSON, or a form for `curl -F image=@receipt.jpg`."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import UploadFile

from ...models.errors import InputError
from ..schemas.common import Attached

MAX_VALUES = 50_000  # each costs time on the event loop, and far more memory than its text
MAX_ESCAPES = 12_000_000  # with \ or %; undoing them keeps every other thread waiting
_LARGE = 1 << 22  # bytes
_SLICE = 1 << 18  # bytes; other threads get their turn between two
_MAX_FIELDS = 64  # of a form, and items in one of its lists
_TEXT = {"image", "question", "expression", "model"}  # never JSON, even when they look like it
_LISTS = {"box", "include"}


class BoundedRoute(APIRoute):
    """Reads its body before FastAPI can, which would take whatever comes."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            return await handle(await self.read(request) if self.body_field else request)

        return handler

    async def read(self, request: Request) -> Request:
        """A form whose file goes to disk."""
        await request.form(max_files=2, max_fields=8, max_part_size=1 << 16)  # which it keeps
        return request


class JsonRoute(BoundedRoute):
    """FastAPI would parse a body of any shape on the event loop, and then keep its bytes too."""

    async def read(self, request: Request) -> Request:
        return _Parsed(request, await self.fields(request))

    async def fields(self, request: Request) -> Any:
        chunks = [chunk async for chunk in request.stream()]
        if not _media_type(request).endswith(("/json", "+json")):
            raise InputError("Send the body as JSON, with Content-Type: application/json.")

        def parse() -> Any:
            body, chunks[:] = b"".join(chunks), []
            return _parsed(body)

        budget = request.app.state.runtime.resources.images.bytes
        try:
            return await budget.converted(sum(map(len, chunks)), parse)
        except RecursionError:
            raise InputError("The body is nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"The body is not valid JSON: {error}.") from None


class InteractiveRoute(JsonRoute):
    """Its caller waits for a model. So it counts against the limit, and jobs give way to it."""


class FormRoute(InteractiveRoute):
    """A form becomes the JSON body that it stands for, so one schema checks both."""

    async def fields(self, request: Request) -> Any:
        if _media_type(request) == "multipart/form-data":
            return await _form_fields(request)
        return await super().fields(request)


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


class _Parsed(Request):
    def __init__(self, request: Request, fields: Any) -> None:
        headers = [(name, value) for name, value in request.headers.raw if name != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._fields = fields

    async def body(self) -> bytes:
        return b"{}"  # only tested for being empty

    async def json(self) -> Any:
        return self._fields


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _parsed(text: bytes) -> Any:
    if (encoding := json.detect_encoding(text)) != "utf-8":  # or quotes would be miscounted
        text = text.decode(encoding).encode()
    if len(text) > MAX_VALUES and _has_more_values(text, MAX_VALUES):
        message = f"The body has over {MAX_VALUES:,} items and fields, or {MAX_ESCAPES:,} escapes."
        raise InputError(message, code="too_many_items")
    # The first is three times as fast. The second leaves it to a field to refuse broken Unicode.
    return from_json(text) if len(text) > _LARGE else json.loads(text)


def _has_more_values(text: bytes, most: int) -> bool:
    """Without building them: each follows a comma or an opening bracket outside the strings."""
    count, quotes, escapes, pending = 0, 0, 0, b""
    for start in range(0, len(text), _SLICE):
        piece = pending + text[start : start + _SLICE]
        escapes += sum(piece.count(sign) for sign in b"\\%" if sign in piece)
        piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in piece else piece
        pending = b"\\" if piece.endswith(b"\\") else b""  # it escapes the next slice's first byte
        parts = piece.split(b'"')
        count += sum(map(b"".join(parts[quotes % 2 :: 2]).count, b",[{"))
        quotes += len(parts) - 1
        if count > most or quotes > 4 * (most + 1) or escapes > MAX_ESCAPES:  # 4 quotes a field
            return True
    return False


async def _form_fields(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    async with request.form(max_fields=_MAX_FIELDS, max_part_size=1 << 40) as form:  # see the gate
        for name, value in form.multi_items():
            if name in fields and name not in _LISTS:
                raise InputError(f"The form has more than one {name}.", param=name)
            if isinstance(value, UploadFile):
                fields[name] = await _upload(name, value)
            elif name in _LISTS:
                fields.setdefault(name, []).extend(_items(value))
            elif name in _TEXT:
                fields[name] = value
            elif value:  # a form sends its blank fields too
                fields[name] = await asyncio.to_thread(_json_or_text, value)
    return {name: value for name, value in fields.items() if value != []}


async def _upload(name: str, file: UploadFile) -> Any:
    if name == "schema":
        try:
            return await asyncio.to_thread(_parsed, await file.read())
        except (ValueError, RecursionError) as error:
            raise InputError(f"The schema is not valid JSON: {error}.", param=name) from None
    if name != "image":
        raise InputError(f"{name} can't be a file; only image and schema can.", param=name)
    image = Attached("attached")
    image.content = await file.read()
    return image


def _items(text: str) -> list[Any]:
    """`[1, 2]`, `1,2` and `1 2` are the same list."""
    words = text.strip("[]() ").replace(",", " ").split(maxsplit=_MAX_FIELDS)
    return [_json_or_text(word) for word in words if word != "null"]


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _parsed(text.encode())
    return text
