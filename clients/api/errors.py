"""What the client raises. The root is `ViscotError`, with its `param` and `code`."""

from typing import Any

import httpx

from ...models.errors import Stopping, ViscotError
from ...server.schemas.common import ErrorBody


class ServerError(ViscotError):
    """An error reply, whose JSON is `body`. Inside a stream, it has no `status`."""

    def __init__(self, body: dict[str, Any], status: int | None = None) -> None:
        error = ErrorBody.model_validate(body).error
        super().__init__(error.message, param=error.param, code=error.code)
        self.body, self.status, self.type = body, status, error.type

    def __reduce__(self) -> tuple[Any, ...]:  # so that it survives a process pool
        return type(self), (self.body, self.status)


class BadRequest(ServerError):
    """400 or 413: sending it again won't help."""


class Unauthorized(ServerError):
    """401 or 403: the API key is missing or wrong, or the caller is not let in."""


class NotFound(ServerError):
    """404: there is no such model, file or job."""


class Unavailable(ServerError):
    """429 or 503, after the retries: the server is busy or stopping, or a model is not loaded."""


class JobFailed(ServerError):
    """The job that was waited for has failed. `resume` lets it go on."""


class JobCancelled(ViscotError):
    """The job that was waited for was cancelled. `resume` lets it go on."""

    code = "job_cancelled"


class NoReply(ViscotError):
    """The server can't be reached, its reply broke off, or it is no viscot server."""

    code = "no_reply"


class TimedOut(NoReply, TimeoutError):
    """The caller's time ran out. A job goes on regardless."""

    code = "timed_out"


_BY_STATUS = {
    400: BadRequest,
    401: Unauthorized,
    403: Unauthorized,
    404: NotFound,
    413: BadRequest,
    429: Unavailable,
    503: Unavailable,
}
_BY_TYPE = {
    "invalid_request_error": BadRequest,
    "not_found_error": NotFound,
    "rate_limit_error": Unavailable,
}


def refusal(response: httpx.Response) -> ServerError:
    """The error in a reply that has been read."""
    kind = _BY_STATUS.get(response.status_code, ServerError)
    try:
        return kind(response.json(), response.status_code)
    except ValueError:  # not our server, or a proxy before it
        url = response.url.copy_with(userinfo=b"")
        message = f"{url} gave {response.status_code} {response.reason_phrase}."
        error = {"message": message, "type": "http_error", "param": None, "code": None}
        return kind({"error": error}, response.status_code)


def streamed_error(body: dict[str, Any]) -> ServerError:
    error = ErrorBody.model_validate(body).error
    kind = Unavailable if error.code == Stopping.code else _BY_TYPE.get(error.type, ServerError)
    return kind(body)
