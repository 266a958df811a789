"""Every failure as a status and a body of OpenAI's shape."""

import errno
import logging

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

logger = logging.getLogger(__name__)


def describe(error: Exception) -> tuple[int, ErrorBody]:
    if is_disk_full(error):
        logger.error("The disk is full")
        error = errors.DiskFull(
            "The server's disk is full. Nothing that it held is lost: free some space, then send "
            "the request again or resume the job."
        )
    if not isinstance(error, errors.ViscotError):
        logger.error("A request failed", exc_info=error)
        return refusal(500, "The server failed. Its log has the details.")
    status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 500)
    return refusal(status, str(error), error.code, error.param)


def refusal(
    status: int, message: str, code: str | None = None, param: str | None = None
) -> tuple[int, ErrorBody]:
    current_visit().error = code or str(status)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    said, param = (text and text.encode(errors="replace").decode() for text in (message, param))
    return status, ErrorBody(
        error=ErrorDetail(message=said or "", type=kind, param=param, code=code)
    )


def is_disk_full(error: BaseException | None) -> bool:
    """Libraries wrap the cause: FastAPI's form parser in a 400, SQLAlchemy in its own error."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(error, "sqlstate", None) == "53100"  # PostgreSQL's disk_full
        or is_disk_full(error.__cause__)
    )
