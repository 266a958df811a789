"""What every request passes before its route: the access rules and the limits."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..service.byte_budget import Hold
from ..service.resources import Resources
from ..settings import MB
from .access import OPEN_PATHS, check_access
from .errors import error_response

STALL_SECONDS = 60  # a body that stops coming would keep its place in the queue for ever


class Gate:
    def __init__(
        self, app: ASGIApp, resources: Resources, interactive: Callable[[str], str | None]
    ) -> None:
        self._app, self._resources, self._interactive = app, resources, interactive

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_begun = False

        async def sending(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._pass(Request(scope, receive), sending)
        except Exception as error:  # a refusal of ours, or a fault that no route expected
            if has_begun:
                raise
            await error_response(error)(scope, receive, send)

    async def _pass(self, request: Request, send: Send) -> None:
        path, settings = request.scope["path"], self._resources.settings
        if not OPEN_PATHS.fullmatch(path):
            check_access(request, settings)
        goes_to_disk = path == "/v1/files"
        megabytes = settings.max_upload_mb if goes_to_disk else settings.max_body_mb
        images = self._resources.images
        with (
            self._resources.traffic.admitted() if self._interactive(path) else nullcontext(),
            images.budget.for_request(),
            nullcontext(lambda _: None) if goes_to_disk else images.bytes.holding() as hold,
        ):
            await self._app(request.scope, _bounded(request, megabytes, hold), send)


def _bounded(request: Request, megabytes: int, hold: Hold) -> Receive:
    """Refuse a body that says it is too large, turns out to be, or stalls."""
    room, is_complete = megabytes * MB, False
    declared = int(request.headers.get("content-length", 0))

    def check(size: int) -> None:
        if size > room:
            raise HTTPException(413, f"The request is larger than the limit of {megabytes} MB.")

    async def counting() -> Message:
        nonlocal room, is_complete
        try:
            async with asyncio.timeout(None if is_complete else STALL_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, f"The body stalled for {STALL_SECONDS} seconds.") from None
        check(size := len(message.get("body", b"")))
        hold(0 if declared else size)
        room, is_complete = room - size, not message.get("more_body")
        return message

    check(declared)
    hold(declared)  # at once: a refused body is then passed over, which costs far less than reading
    return counting
