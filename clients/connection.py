"""How a command reaches a server: the one at --url, or its own on a private loopback port."""

import base64
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
import httpx
from httpx_sse import EventSource

from .flags import given, settings_from


class ServerError(click.ClickException):
    """An error reply. Under --json, its body is the command's output."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(body["error"]["message"])
        self.body = body


class Connection:
    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The reply's JSON. `options` are httpx's."""
        return checked(self.http.request(method, path, **options)).json()

    def events(self, method: str, path: str, **options: Any) -> Iterator[tuple[str, Any]]:
        """A stream's events by name, up to and including its `result`."""
        with self.http.stream(method, path, **options) as response:
            for event in EventSource(checked(response)).iter_sse():
                if event.event == "error":
                    raise ServerError(event.json())
                if event.data:
                    yield event.event, event.json()
                if event.event == "result":
                    return
        raise click.ClickException("The server's reply broke off.")


def checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    response.read()
    try:
        raise ServerError(response.json())
    except (ValueError, KeyError, TypeError) as error:  # not our server, or a proxy before it
        message = f"{response.url} gave {response.status_code} {response.reason_phrase}."
        raise click.ClickException(message) from error


@contextmanager
def connect(url: str | None, flags: dict[str, Any]) -> Iterator[Connection]:
    with ExitStack() as stack:
        is_remote = bool(url)
        if url:
            if unused := given(flags).keys() - {"api_key", "config", "model"}:
                flag = "--" + min(unused).replace("_", "-")
                raise click.UsageError(
                    f"{flag} is the server's to set; it has no effect with --url."
                )
            secret = settings_from(flags).api_key
            key = secret.get_secret_value() if secret else None
            url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
        else:
            key = secrets.token_hex()  # the port is open to this machine's other users
            url = stack.enter_context(_own_server(flags | {"api_key": key}))
        try:
            with httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(None, connect=10),  # a first load can take an hour
                trust_env=is_remote,
            ) as http:
                yield Connection(http)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise click.ClickException(f"No answer from {url}: {error}") from error


@contextmanager
def _own_server(flags: dict[str, Any]) -> Iterator[str]:
    from ..server.app import create_app
    from ..server.runtime import Runtime
    from ..server.serving import in_background

    settings = settings_from(flags, allow_private_urls=True)  # the URLs are the user's own
    with in_background(create_app(Runtime(settings, lazy=True))) as url:
        yield url


def image_string(image: str | Path) -> str:
    """A file as a data URL. A URL stays as it is."""
    if str(image).lower().startswith(("http://", "https://", "data:")):
        return str(image)
    return "data:;base64," + base64.b64encode(Path(image).expanduser().read_bytes()).decode()
