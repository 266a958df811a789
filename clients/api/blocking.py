"""How `Client` runs `AsyncClient`'s code, with no event loop and no thread.

A coroutine suspends only where something that it awaits does. `BlockingSession` blocks instead, so
a coroutine that waits only through it runs to its end in one step. `blocking(AsyncClient.answer)`
is that coroutine as a plain method, with the same signature. Its `self` is then the blocking
object: so a public async method may use `self._session` and private helpers, but no public method.
"""

import functools
import inspect
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, overload

import httpx

from .session import Session

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class BlockingSession(Session):
    http: httpx.Client  # pyright: ignore[reportIncompatibleVariableOverride]
    _http_type = httpx.Client

    async def send(self, request: httpx.Request) -> httpx.Response:
        response = self.http.send(request, stream=True)
        response.stream = _BlockingBody(cast(httpx.SyncByteStream, response.stream))
        return response

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def offload(self, work: Callable[[], Value]) -> Value:
        return work()

    async def close(self) -> None:
        self.http.close()


class _BlockingBody(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._stream:
            yield chunk

    async def aclose(self) -> None:
        self._stream.close()


@overload
def blocking(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Value]],
) -> Callable[Concatenate[Any, Arguments], Value]: ...
@overload
def blocking(
    method: Callable[Concatenate[Any, Arguments], AsyncGenerator[Value]],
) -> Callable[Concatenate[Any, Arguments], Generator[Value]]: ...
def blocking(method: Callable[..., Any]) -> Callable[..., Any]:
    drive = _iterate if inspect.isasyncgenfunction(method) else _finish
    return functools.wraps(method)(lambda *args, **kwargs: drive(method(*args, **kwargs)))


def _finish(work: Coroutine[Any, Any, Value]) -> Value:
    try:
        work.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a route waits only through its session")


def _iterate(events: AsyncGenerator[Value]) -> Generator[Value]:
    try:
        while True:
            yield _finish(events.asend(None))
    except StopAsyncIteration:
        return
    finally:
        _finish(events.aclose())
