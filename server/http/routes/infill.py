"""Recursive infilling."""

from fastapi import APIRouter, Request, Response

from ...schemas.infill import InfillReply, InfillRequest
from ...service import infill as service
from ..bodies import InteractiveRoute
from ..replies import MAY_STREAM, reply
from ..state import CurrentResources

router = APIRouter(prefix="/v1", tags=["infilling"], route_class=InteractiveRoute)


@router.post("/infill", response_model=InfillReply, responses=MAY_STREAM)
async def infill(body: InfillRequest, request: Request, resources: CurrentResources) -> Response:
    """Write and illustrate the steps that are missing between those of a story or how-to."""
    return await reply(request, service.infill(body, resources), stream=body.stream)
