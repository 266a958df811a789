"""What every request passes before its route: the key, the size limit and the limit on load."""

import hmac
from contextlib import nullcontext

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..models.errors import Busy
from .errors import error_response
from .runtime import Runtime
from .settings import MB

OPEN_PATHS = {"/health", "/ready"}
INTERACTIVE_PATHS = {"/v1/answer", "/v1/locate", "/v1/chat/completions", "/v1/infill"}


class Gate:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._settings, self._traffic = app, runtime.settings, runtime.traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_key(headers)
            receive = _bounded(receive, headers, self._megabytes(scope["path"]))
            with self._traffic.admitted() if scope["path"] in INTERACTIVE_PATHS else nullcontext():
                await self._app(scope, receive, send)
        except (HTTPException, Busy) as refusal:  # ours: the routes' own never come this far
            await error_response(refusal)(scope, receive, send)

    def _megabytes(self, path: str) -> int:
        return self._settings.max_upload_mb if path == "/v1/files" else self._settings.max_body_mb

    def _check_key(self, headers: Headers) -> None:
        if not self._settings.api_key:
            return
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        key = self._settings.api_key.get_secret_value().encode()
        if scheme.lower() != "bearer" or not hmac.compare_digest(offered.encode("latin-1"), key):
            message = "This server needs its API key, as `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _bounded(receive: Receive, headers: Headers, megabytes: int) -> Receive:
    """Refuse a body that says it is too large, or that turns out to be."""
    too_large = HTTPException(413, f"The request is larger than the limit of {megabytes} MB.")
    room = megabytes * MB
    if int(headers.get("content-length", 0)) > room:
        raise too_large

    async def counting() -> Message:
        nonlocal room
        message = await receive()
        room -= len(message.get("body", b""))
        if room < 0:
            raise too_large
        return message

    return counting
