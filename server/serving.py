"""Running the application: in the foreground, or on a thread beside a command."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from ..models.errors import EngineUnavailable, InputError
from .app import create_app
from .runtime import Runtime
from .settings import Settings


def serve(settings: Settings) -> None:
    """Listen at once. The model loads meanwhile, and /ready says when it has."""
    if not (settings.api_key or settings.allow_no_key or _is_loopback(settings.host)):
        raise InputError(
            f"Other machines could reach {settings.host}. Set --api-key, or pass --allow-no-key."
        )
    uvicorn.run(create_app(Runtime(settings)), host=settings.host, port=settings.port)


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


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
