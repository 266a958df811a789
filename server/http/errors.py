"""Failures as responses, FastAPI's own among them."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ...models import errors
from ..schemas.common import ErrorBody
from ..service.errors import describe, is_disk_full, refusal

_CODES = {401: "invalid_api_key", 404: "not_found", 408: "body_stalled", 413: "too_large"}

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Bad input, no key, not found, too large or busy"},
    "5XX": {"model": ErrorBody, "description": "A model is loading, failed or timed out"},
}


def error_response(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _first_fault(error)
    elif isinstance(error, ClientDisconnect):
        error = HTTPException(499, "The caller has left.")
    if isinstance(error, HTTPException) and not is_disk_full(error):
        status, body = refusal(error.status_code, error.detail, _CODES.get(error.status_code))
        headers = dict(error.headers or {})
    else:
        (status, body), headers = describe(error), {}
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
