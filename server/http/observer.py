"""The outermost middleware: it names each request, and counts and logs it when it ends."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import fields
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..monitoring.visits import Visit, visiting
from .metrics import Metrics

REQUEST_ID = "X-Request-ID"

_POLLED = {"/health", "/ready", "/metrics"}

logger = logging.getLogger("viscot.requests")


class Observer:
    def __init__(
        self, app: ASGIApp, metrics: Metrics, interactive: Callable[[str], str | None]
    ) -> None:
        self._app, self._metrics, self._interactive = app, metrics, interactive

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        visit, started = Visit(_request_id(scope), method), time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                visit.status = message["status"]
                MutableHeaders(scope=message)[REQUEST_ID] = visit.id
            await send(message)

        with visiting(visit):
            try:
                await self._app(scope, receive, sending)
            finally:
                route = scope.get("route")  # there is none for a request that the gate refused
                visit.route = route.path if route else self._interactive(scope["path"]) or "other"
                visit.seconds = time.perf_counter() - started
                self._metrics.count(visit)
                _log(visit)


def _request_id(scope: Scope) -> str:
    """A proxy's or a caller's id is kept, so that their logs and ours can be joined."""
    given = Headers(scope=scope).get(REQUEST_ID, "")
    return given if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", given) else uuid.uuid4().hex


def _log(visit: Visit) -> None:
    facts = {each.name: getattr(visit, each.name) for each in fields(visit) if each.name != "id"}
    facts["seconds"] = round(visit.seconds, 4)
    facts["stages"] = {stage: round(seconds, 4) for stage, seconds in visit.stages.items()}
    level = logging.DEBUG if visit.route in _POLLED else logging.INFO
    logger.log(level, "request", extra={name: fact for name, fact in facts.items() if fact})
