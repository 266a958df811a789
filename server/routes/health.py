"""Whether the process is alive, and whether it can answer."""

from fastapi import APIRouter

from ..runtime import CurrentRuntime
from ..schemas.common import Reply

router = APIRouter(tags=["health"])


class Status(Reply):
    status: str


@router.get("/health")
async def health() -> Status:
    """The process is alive. The model may still be loading."""
    return Status(status="ok")


@router.get("/ready")
async def ready(runtime: CurrentRuntime) -> Status:
    """The answering model is loaded. Until then, a 503 that says why not."""
    runtime.served.now()
    return Status(status="ready")
