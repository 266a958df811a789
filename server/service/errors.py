"""Every failure as an HTTP status and a body of OpenAI's shape."""

import errno
import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ...models import errors
from ..monitoring.visits import current_visit
from ..schemas.common import ErrorBody, ErrorDetail

# The first class that matches decides.
_STATUSES = {
    errors.TooLarge: 413,
    errors.InputError: 400,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Busy: 429,
    errors.Stopping: 503,
    errors.DiskFull: 507,
    errors.EngineUnavailable: 503,
    errors.EngineTimeout: 504,
    errors.EngineError: 502,
}
_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
}
_CODES = {401: "invalid_api_key", 404: "not_found", 408: "body_stalled", 413: "too_large"}

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Bad input, no key, not found, too large or busy"},
    "5XX": {"model": ErrorBody, "description": "A model is loading, failed or timed out"},
}

logger = logging.getLogger(__name__)


def describe(error: Exception) -> tuple[int, ErrorBody]:
    if isinstance(error, RequestValidationError):
        error = _first_fault(error)
    elif isinstance(error, ClientDisconnect):
        error = HTTPException(499, "The caller has left.")
    elif is_disk_full(error):
        logger.error("The disk is full")
        error = errors.DiskFull(
            "The server's disk is full. Nothing that it held is lost: free some space, then send "
            "the request again or resume the job."
        )
    param = code = None
    if isinstance(error, errors.ViscotError):
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 500)
        message, param, code = str(error), error.param, error.code
    elif isinstance(error, HTTPException):
        status, message, code = error.status_code, error.detail, _CODES.get(error.status_code)
    else:
        logger.error("A request failed", exc_info=error)
        status, message = 500, "The server failed. Its log has the details."
    current_visit().error = code or str(status)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    message, param = (text and text.encode(errors="replace").decode() for text in (message, param))
    return status, ErrorBody(
        error=ErrorDetail(message=message or "", type=kind, param=param, code=code)
    )


def is_disk_full(error: BaseException | None) -> bool:
    """Libraries wrap the cause: FastAPI's form parser in a 400, SQLAlchemy in its own error."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(error, "sqlstate", None) == "53100"  # PostgreSQL's disk_full
        or is_disk_full(error.__cause__)
    )


def error_response(error: Exception) -> Response:
    status, body = describe(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status in (429, 503):
        headers["Retry-After"] = "2"
    return Response(body.model_dump_json(), status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    """Those that routes mean to raise. The gate answers for any other."""

    async def handler(request: Request, error: Exception) -> Response:
        return error_response(error)

    for kind in (errors.ViscotError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handler)


def _first_fault(error: RequestValidationError) -> errors.InputError:
    # A misspelt field explains a missing one, so it comes first.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    param = ".".join(str(step) for step in fault["loc"][1:]) or None
    reason = "there is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
    reason = reason.removeprefix("Value error, ")
    return errors.InputError(f"{param or 'The body'}: {reason}", param=param)
