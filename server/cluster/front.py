"""The way in: the application without a model. What needs one goes whole to one replica."""

import asyncio
import re
from typing import Any, cast

from fastapi import FastAPI
from ray.serve.handle import DeploymentHandle, DeploymentResponseGenerator
from sse_starlette import ServerSentEvent
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...models.errors import EngineUnavailable
from ..http.app import create_app
from ..http.observer import REQUEST_ID
from ..monitoring.logs import configure_logs
from ..runtime import Runtime
from ..schemas.common import new_id
from ..service.errors import describe
from ..settings import load_settings
from ..settings.mode import RELAY
from .affinity import image_key
from .calls import LOST, TRIES, lost
from .metrics import ClusterMetrics

WAIT_SECONDS = 30  # for a replica to take a request up

# Files and the following of jobs take only the data folder and the database.
_NEEDS_A_MODEL = re.compile(
    r"(GET|HEAD) /ready|POST /v1/jobs(/.*/resume)?/?|\w+ /v1/(?!files\b|jobs\b).*", re.DOTALL
)
_PLAIN_SCOPE = (
    *("type", "asgi", "http_version", "method", "scheme", "client", "server"),
    *("path", "raw_path", "root_path", "query_string", "headers"),
)


class Front:
    def __init__(self, flags: dict[str, Any], answering: DeploymentHandle[Any]) -> None:
        self._flags, self._answering = flags, answering

    def __serve_build_asgi_app__(self) -> FastAPI:
        configure_logs(settings := load_settings(**self._flags))
        runtime = Runtime(settings, RELAY)
        _ = runtime.jobs  # a database that can't be used is refused now
        app = create_app(runtime)
        app.state.metrics = ClusterMetrics(app.state.metrics, self._answering)
        app.add_middleware(_without_request_id)
        app.user_middleware.append(Middleware(Relay, self._answering))  # behind the key and limits
        return app


def _without_request_id(app: ASGIApp) -> ASGIApp:
    """Serve's proxy adds the same header to every reply."""

    async def stripped(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                del MutableHeaders(scope=message)[REQUEST_ID]
            await send(message)

        await app(scope, receive, sending)

    return stripped


class Relay:
    """A request whose replica dies goes to another, unless its reply has begun."""

    def __init__(self, app: ASGIApp, answering: DeploymentHandle[Any]) -> None:
        self._app, self._answering = app, answering

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("root_path"):  # paths would not match, and this runtime would take the jobs
            raise EngineUnavailable("Serve's `route_prefix` must be /, with no `root_path`.")
        if not _NEEDS_A_MODEL.fullmatch(f"{scope.get('method', '')} {scope.get('path')}"):
            return await self._app(scope, receive, send)
        request, plain = Request(scope, receive), {key: scope.get(key) for key in _PLAIN_SCOPE}
        body = b"" if scope["path"] == "/ready" else await request.body()  # it needs no key
        headers = MutableHeaders(scope=plain)
        if not headers.get("idempotency-key"):  # or a second try could make a second job
            headers["idempotency-key"] = new_id("relay")
        key = await image_key(request) if body else ""
        respond = self._answering.respond.options(stream=True, session_id=key)
        reply = _Reply(send)
        try:
            await self._relay(respond, plain, body, reply)
        except EngineUnavailable as error:
            if not reply.begun:
                raise
            await reply.break_off(error)

    async def _relay(
        self, respond: DeploymentHandle[Any], scope: Scope, body: bytes, reply: "_Reply"
    ) -> None:
        for _ in range(TRIES):
            batches = cast(DeploymentResponseGenerator[list[Message]], respond.remote(scope, body))
            try:
                await _taken_up(batches)
                async for batch in batches:
                    await reply.forward(batch)
                return
            except LOST:
                if reply.begun:
                    break
            except BaseException:  # the caller has left, say; the replica's engine is freed
                batches.cancel()
                raise
        raise lost(respond)


async def _taken_up(batches: DeploymentResponseGenerator[list[Message]]) -> None:
    try:
        await asyncio.wait_for(anext(batches), WAIT_SECONDS)
    except TimeoutError:
        message = f"No answering replica was free for {WAIT_SECONDS} s. They may still be loading."
        raise EngineUnavailable(message, code="no_replica") from None


class _Reply:
    """Holds the status back until there is a body, so that another replica can start afresh."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._start: Message = {}
        self.begun = self._ended = False

    async def forward(self, messages: list[Message]) -> None:
        for message in messages:
            if message["type"] == "http.response.start":
                self._start = message
                continue
            if not self.begun:
                self.begun = True
                await self._send(self._start)
            self._ended = not message.get("more_body")
            await self._send(message)

    async def break_off(self, error: Exception) -> None:
        """A stream ends with an `error` event, as it would if an engine died under it."""
        if self._ended:
            return
        if "text/event-stream" not in Headers(raw=self._start["headers"]).get("content-type", ""):
            raise error
        event = ServerSentEvent(describe(error)[1].model_dump_json(), event="error", sep="\n")
        await self._send({"type": "http.response.body", "body": event.encode()})
