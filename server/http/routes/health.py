"""Whether the process is alive, whether it can answer, and how it has fared."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ...schemas.common import Reply
from ..state import CurrentResources

router = APIRouter(tags=["health"])


class Status(Reply):
    status: str


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health() -> Status:
    """The process is alive. The model may still be loading."""
    return Status(status="ok")


@router.head("/ready", include_in_schema=False)
@router.get("/ready")
async def ready(resources: CurrentResources) -> Status:
    """The answering model is loaded and alive. Otherwise, a 503 that says why not."""
    resources.traffic.check_open()
    await resources.pool.check()
    return Status(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
