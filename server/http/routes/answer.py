"""Both passes, the first alone, and the sampler alone."""

from fastapi import APIRouter, Request, Response

from ...schemas.answer import (
    AnswerReply,
    AnswerRequest,
    LocateReply,
    LocateRequest,
    SampleReply,
    SampleRequest,
)
from ...service import answer as service
from ..bodies import FormRoute, form_docs
from ..replies import MAY_STREAM, attended, reply
from ..state import CurrentResources

router = APIRouter(prefix="/v1", tags=["visual CoT"], route_class=FormRoute)

_FORM = form_docs(question="What is the total?")


@router.post("/answer", response_model=AnswerReply, responses=MAY_STREAM, openapi_extra=_FORM)
async def answer(body: AnswerRequest, request: Request, resources: CurrentResources) -> Response:
    """Find the region that the question is about, crop it, and answer from both."""
    return await reply(request, service.answer(body, resources), stream=body.stream)


@router.post("/locate", openapi_extra=_FORM)
async def locate(body: LocateRequest, request: Request, resources: CurrentResources) -> LocateReply:
    """Pass 1 alone: the box for a question, or for a referring expression."""
    return await attended(request, service.locate(body, resources))


@router.post("/sample", openapi_extra=form_docs(box="[610, 1202, 702, 1240]"))
async def sample(body: SampleRequest, request: Request, resources: CurrentResources) -> SampleReply:
    """The visual sampler alone: the region that would be cut for a box. It needs no model."""
    return await attended(request, service.sample(body, resources))
