"""Running the application: in the foreground, or on a thread beside a command."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from ...models.errors import EngineDead, EngineUnavailable
from ..monitoring.logs import configure_logs
from ..runtime import Runtime
from ..settings import Settings
from .app import create_app


def serve(settings: Settings) -> None:
    """Listen at once. The model loads meanwhile, and /ready says when it has."""
    settings.check_exposure()
    configure_logs(settings)
    server = DrainingServer(Runtime(settings))
    with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has stopped
        server.run()
    if server.death:
        raise EngineDead(f"{server.death} The server has stopped, so that it can be started anew.")


class DrainingServer(uvicorn.Server):
    """Goes on listening while requests in flight finish, so that newcomers hear a 503."""

    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.resources.settings
        self.death: EngineDead | None = None
        self._pool = runtime.resources.pool
        self._traffic, self._seconds = runtime.resources.traffic, settings.drain_seconds
        config = uvicorn.Config(
            create_app(runtime),
            settings.host,
            settings.port,
            # uvloop accepts one caller a turn and reads megabytes from each, so /health would wait.
            loop="asyncio",
            log_config=None,
            access_log=False,  # it would show paths and queries
            # Past the idle time of clients and proxies, or they reuse a connection as it closes.
            timeout_keep_alive=120,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        """A process manager restarts what exits. Docker leaves alone what is only unhealthy."""
        try:
            self._pool.check_alive()
        except EngineDead as death:
            self.death = death
        return await super().on_tick(counter) or bool(self.death)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        deadline = time.monotonic() + self._seconds
        self._traffic.drain(self._seconds)
        while self._traffic.active and not self.force_exit and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)  # a second Ctrl-C only sets a flag
        # Uploads and downloads get the rest of the time, and the last replies a moment to go out.
        self.config.timeout_graceful_shutdown = max(round(deadline - time.monotonic()), 2)
        await super().shutdown(sockets)


@contextmanager
def in_background(app: ASGIApp) -> Iterator[str]:
    """Serve on a free loopback port for the length of the block. Yields the URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise EngineUnavailable("The server did not start. The reason is above.")
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
