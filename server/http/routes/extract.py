"""A schema's fields, from a whole file."""

import json

from fastapi import APIRouter, Request, Response

from ...schemas.extract import EXAMPLE_SCHEMA, ExtractReply, ExtractRequest
from ...service import extract as service
from ..bodies import FormRoute, form_docs
from ..replies import MAY_STREAM, reply
from ..state import CurrentResources

router = APIRouter(prefix="/v1", tags=["extraction"], route_class=FormRoute)

_FORM = form_docs(schema=json.dumps(EXAMPLE_SCHEMA))


@router.post("/extract", response_model=ExtractReply, responses=MAY_STREAM, openapi_extra=_FORM)
async def extract(body: ExtractRequest, request: Request, resources: CurrentResources) -> Response:
    """Find each leaf of a JSON Schema in a file, and give its value, status and evidence."""
    return await reply(request, service.extract(body, resources), stream=body.stream)
