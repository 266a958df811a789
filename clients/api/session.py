"""HTTP with one server: its address and key, retries, streams and downloads."""

import json
import os
import random
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import anyio
import anyio.to_thread
import httpx
from httpx_sse import EventSource
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ...models.atomic import replacing
from ...models.errors import InputError
from ...server.schemas.common import Reply
from .errors import NoReply, TimedOut, refusal, streamed_error

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 10
PAGE_SIZE = 1000
LONGEST_PAUSE = 120  # seconds; a server that asks for more is not waited for

Value = TypeVar("Value")
Parsed = TypeVar("Parsed", bound=Reply)


class _Page(Reply):
    data: list[dict[str, Any]]
    has_more: bool


class Session:
    """Everything waits through `send`, `sleep` and `offload`, so the rest serves both clients."""

    _http_type: Callable[..., Any] = httpx.AsyncClient

    def __init__(
        self,
        base_url: str | httpx.URL | None,
        api_key: str | None,
        timeout: float | None,
        max_retries: int,
        httpx_options: Mapping[str, Any],
    ) -> None:
        self.max_retries = max_retries
        self.http: httpx.AsyncClient = self._http_type(
            base_url=_address(str(base_url or os.environ.get("VISCOT_URL") or DEFAULT_URL)),
            timeout=httpx.Timeout(
                timeout, connect=min(timeout or CONNECT_SECONDS, CONNECT_SECONDS)
            ),
            **httpx_options,
        )
        if key := (os.environ.get("VISCOT_API_KEY", "") if api_key is None else api_key).strip():
            if not key.isprintable():
                raise InputError("The API key holds a line break or a control character.")
            self.http.headers["Authorization"] = f"Bearer {key}"

    async def send(self, request: httpx.Request) -> httpx.Response:
        """Returns once the headers have come."""
        return await self.http.send(request, stream=True)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    async def offload(self, work: Callable[[], Value]) -> Value:
        """For reading, encoding and zipping, which must not stall an event loop."""
        return await anyio.to_thread.run_sync(work)

    async def close(self) -> None:
        await self.http.aclose()

    @property
    def url(self) -> str:
        """Without any password, since it goes into messages."""
        return str(self.http.base_url.copy_with(userinfo=b"")).rstrip("/")

    async def read(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`options` are those of an httpx request, and `retries`."""
        async with self._response(method, path, whole=True, **options) as response:
            return response

    async def json(self, method: str, path: str, **options: Any) -> Any:
        response = await self.read(method, path, **options)
        with self._explained():
            return response.json()

    async def call(self, reply: type[Parsed], method: str, path: str, **options: Any) -> Parsed:
        return self.parsed(reply, await self.json(method, path, **options))

    def parsed(self, reply: type[Parsed], body: Any) -> Parsed:
        with self._explained():
            return reply.model_validate(body)

    async def listed(
        self, reply: type[Parsed], path: str, limit: int | None = None, **filters: Any
    ) -> list[Parsed]:
        """The entries of as many pages as it takes."""
        entries, after, has_more = [], None, True
        while has_more and (limit is None or len(entries) < limit):
            size = min(limit - len(entries), PAGE_SIZE) if limit else PAGE_SIZE
            params = filters | {"limit": size, "after": after}
            page = await self.call(_Page, "GET", path, params=params)
            entries += page.data
            after, has_more = entries[-1].get("id") if entries else None, page.has_more
        return [self.parsed(reply, entry) for entry in entries]

    async def events(
        self, replies: Mapping[str, type[Parsed]], method: str, path: str, **options: Any
    ) -> AsyncGenerator[Parsed]:
        """A stream, up to its end. An event that `replies` does not name is a later server's."""
        async with (
            self._response(method, path, **options) as response,
            aclosing(EventSource(response).aiter_sse()) as events,
        ):
            async for event in events:
                if event.data == "[DONE]":  # OpenAI's ending
                    return
                if event.event == "error":
                    raise streamed_error(event.json())
                if event.data and event.event in replies:
                    yield self.parsed(replies[event.event], event.json())
                if event.event == "result":
                    return
        raise NoReply(f"The reply from {self.url} broke off.")

    async def download(self, path: str, target: str | os.PathLike[str]) -> Path:
        """`target` is replaced only by the whole file."""
        target = Path(target).expanduser()  # noqa: ASYNC240
        async with self._response("GET", path) as response:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as partial, partial.open("wb") as file:
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
        return target

    @asynccontextmanager
    async def _response(
        self,
        method: str,
        path: str,
        whole: bool = False,
        retries: int | None = None,
        **options: Any,
    ) -> AsyncGenerator[httpx.Response]:
        """A successful reply, whose body is still to be read unless it is wanted `whole`."""
        if "json" in options:
            options["json"] = _plain(options["json"])
        if "params" in options:
            options["params"] = {k: v for k, v in options["params"].items() if v is not None}
        request = self.http.build_request(method, path, **options)
        retries = self.max_retries if retries is None else retries
        with self._explained():
            async with aclosing(await self._tried(request, whole, retries)) as response:
                if not response.is_success:
                    raise refusal(response)
                yield response

    async def _tried(self, request: httpx.Request, whole: bool, retries: int) -> httpx.Response:
        # A request whose reply was lost may have been carried out.
        is_repeatable = request.method == "GET" or "Idempotency-Key" in request.headers
        for tries in count():
            pause = backoff(tries)
            try:
                response = await self.send(request)
                if whole or not response.is_success:
                    async with aclosing(response):
                        await response.aread()
            except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
                is_wrong_address = isinstance(error, httpx.ConnectError) and not tries
                if tries >= retries or is_wrong_address or not is_repeatable:
                    raise
            else:
                pause = _retry_after(response, default=pause)
                is_passing = response.status_code in (429, 503) and pause <= LONGEST_PAUSE
                if tries >= retries or not is_passing:
                    return response
            await self.sleep(pause * random.uniform(1, 1.25))  # or a crowd comes back all at once
        raise AssertionError("the last try returns or raises")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException as error:
            raise TimedOut(f"No answer from {self.url} in time.") from error
        except httpx.RequestError as error:
            raise NoReply(f"No answer from {self.url}: {str(error) or 'it hung up'}") from error
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError) as error:
            message = f"The reply from {self.url} is not a viscot server's."
            raise NoReply(message, code="unreadable_reply") from error


class Resource:
    """A group of routes."""

    def __init__(self, session: Session) -> None:
        self._session = session


def route(collection: str, name: str, *rest: str) -> str:
    """The path of one file, job or model. Whatever its name holds stays in one segment."""
    return "/".join(["/v1", collection, quote(name, safe="").replace(".", "%2E"), *rest])


def backoff(tries: int) -> float:
    return min(0.5 * 2**tries, 8)


def _retry_after(response: httpx.Response, default: float) -> float:
    """The header holds seconds or a date."""
    header = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return default


def _plain(body: Any) -> Any:
    """Boxes often come out of NumPy or torch."""

    def listed(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(f"A {type(value).__name__} can't be sent as JSON.")
        return value.tolist()

    return to_jsonable_python(body, fallback=listed)


def _address(text: str) -> httpx.URL:
    """As people give it: `host:8000`, or with the `/v1` that the `openai` package wants."""
    text = text.strip()
    try:
        url = httpx.URL(
            (text if "://" in text else f"http://{text}").rstrip("/").removesuffix("/v1")
        )
    except httpx.InvalidURL as error:
        raise InputError(f"The server's address is not a URL: {error}") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("The server's address must look like http://HOST:PORT.")
    return url
