"""The OpenAI-compatible chat route."""

from fastapi import APIRouter, Request, Response

from ...schemas.chat import ChatRequest
from ...schemas.chat_replies import ChatCompletion
from ...service.chat import chat
from ..bodies import InteractiveRoute
from ..replies import MAY_STREAM, reply
from ..state import CurrentResources

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"], route_class=InteractiveRoute)


@router.post("/chat/completions", response_model=ChatCompletion, responses=MAY_STREAM)
async def chat_completions(
    body: ChatRequest, request: Request, resources: CurrentResources
) -> Response:
    """A conversation that holds an image gets visual CoT on its last question."""
    return await reply(request, chat(body, resources), stream=body.stream)
