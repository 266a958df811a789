"""The OpenAI-compatible chat route: a thin adapter over the same pipeline as /v1/answer."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from fastapi import APIRouter, Request, Response

from ....models.engine import Delta, Message, Picture, Token, Usage, pictures_in
from ....models.errors import InputError
from ....pipelines.events import Notice, result_of
from ....pipelines.pages.decoder import Page
from ....pipelines.visual_cot import Answer, Step, VisionModel, asks_for_box, converse
from ...runtime import CurrentRuntime, Runtime
from ...schemas.answer import StepBody, overlay_url
from ...schemas.chat import DIRECT, ChatRequest, TextPart
from ...schemas.chat_replies import (
    AssistantMessage,
    ChatChunk,
    ChatCompletion,
    ChatUsage,
    Choice,
    ChoiceDelta,
    ChunkChoice,
    Evidence,
    Heading,
    Logprobs,
)
from ...schemas.common import WarningBody, new_id
from ..bodies import JsonRoute
from ..replies import Named, account, attended, reply

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"], route_class=JsonRoute)


@router.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def chat_completions(
    body: ChatRequest, request: Request, runtime: CurrentRuntime
) -> Response:
    """A conversation that holds an image gets visual CoT on its last question."""
    model = await attended(request, runtime.model(body.model and body.model.removesuffix(DIRECT)))
    chat = _Chat(body, model, *await attended(request, _messages(body, runtime)))
    return await reply(request, chat.chunks() if body.stream else chat.whole(), stream=body.stream)


async def _messages(body: ChatRequest, runtime: Runtime) -> tuple[list[Message], list[Notice]]:
    messages, warnings = [], []
    for i, message in enumerate(body.messages):
        parts: list[str | Picture] = []
        for j, part in enumerate(message.content):
            if isinstance(part, TextPart):
                parts.append(part.text)
                continue
            where = f"messages.{i}.content.{j}.image_url"
            page = await _page(runtime, part.image_url.url, body.visual_cot.page, where)
            is_small = part.image_url.detail in ("auto", "low")
            parts.append(Picture(page.image, "low" if is_small else "high"))
            warnings += page.warnings
        role = "system" if message.role == "developer" else message.role
        messages.append(Message(role, tuple(parts) or ("",)))
    return messages, warnings


async def _page(runtime: Runtime, source: str, number: int | None, param: str) -> Page:
    """A conversation's `page` is for those of its files that have several."""
    first = await runtime.images.read(source, param=param)
    if number is None or first.count == 1:
        return first
    del first  # its pixels count against the server's budget
    return await runtime.images.read(source, number, param=param)


class _Chat:
    """One request. Its `n` choices run in turn, so all but the first find the caches warm."""

    def __init__(
        self, body: ChatRequest, model: VisionModel, messages: list[Message], warnings: list[Notice]
    ) -> None:
        self._body, self._model, self._messages, self._warnings = body, model, messages, warnings
        name = body.model or model.engine.name
        self._heading = Heading(id=new_id("chatcmpl"), created=int(time.time()), model=name)
        self._usage = Usage()

    async def whole(self) -> AsyncGenerator[Named]:
        choices = [await self._choice(index) for index in range(self._body.n)]
        usage = ChatUsage.of(self._usage)
        yield "result", ChatCompletion(**dict(self._heading), choices=choices, usage=usage)

    async def chunks(self) -> AsyncGenerator[Named]:
        for index in range(self._body.n):
            async with aclosing(self._deltas(index)) as deltas:
                async for delta in deltas:
                    yield None, ChatChunk(**dict(self._heading), choices=[delta])
        if self._body.stream_options.include_usage:
            yield (
                None,
                ChatChunk(**dict(self._heading), choices=[], usage=ChatUsage.of(self._usage)),
            )
        yield None, "[DONE]"

    async def _choice(self, index: int) -> Choice:
        events = converse(self._model, self._messages, self._body.to_options(index))
        answer = await result_of(events, Answer)
        self._require_logprobs(answer)
        self._account(answer)
        evidence = await asyncio.to_thread(self._evidence, [*answer.steps, *answer.warnings])
        return Choice(
            index=index,
            message=AssistantMessage(content=answer.text, visual_cot=evidence),
            logprobs=self._logprobs(answer.tokens),
            finish_reason=answer.finish_reason,
        )

    async def _deltas(self, index: int) -> AsyncGenerator[ChunkChoice]:
        found: list[Step | Notice] = []
        events = converse(self._model, self._messages, self._body.to_options(index))
        async with aclosing(events):
            while isinstance(event := await anext(events), Step | Notice):
                found.append(event)
            self._require_logprobs(event)  # now, while a refusal can still have its status
            evidence = await asyncio.to_thread(self._evidence, found)
            opening = ChoiceDelta(role="assistant", content="", visual_cot=evidence)
            yield ChunkChoice(index=index, delta=opening)
            while not isinstance(event, Answer):
                if isinstance(event, Delta):
                    delta, logprobs = ChoiceDelta(content=event.text), self._logprobs(event.tokens)
                    yield ChunkChoice(index=index, delta=delta, logprobs=logprobs)
                event = await anext(events)
        self._account(event)
        yield ChunkChoice(index=index, delta=ChoiceDelta(), finish_reason=event.finish_reason)

    def _require_logprobs(self, said: Delta | Answer) -> None:
        if self._body.logprobs and said.text and not (said.tokens or asks_for_box(self._messages)):
            message = "There are no logprobs for this reply: the engine gives none."
            raise InputError(message, param="logprobs", code="unsupported_parameter")

    def _account(self, answer: Answer) -> None:
        self._usage += answer.usage
        account(answer)

    def _logprobs(self, tokens: Sequence[Token]) -> Logprobs | None:
        return Logprobs.of(tokens) if self._body.logprobs else None

    def _evidence(self, found: Sequence[Step | Notice]) -> Evidence:
        steps, include = (
            [each for each in found if isinstance(each, Step)],
            self._body.visual_cot.include,
        )
        warnings = self._warnings + [each for each in found if isinstance(each, Notice)]
        overlay = None
        if steps:
            index = steps[-1].image_index
            own = [step for step in steps if step.image_index == index]
            overlay = overlay_url(pictures_in(self._messages)[index].image, own, include)
        return Evidence(
            steps=[StepBody.of(step, include) for step in steps],
            warnings=[WarningBody.model_validate(warning) for warning in warnings],
            overlay=overlay,
        )
