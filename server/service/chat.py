"""OpenAI's chat: a thin adapter over the same pipeline as `answer`."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from ...models.engine import Decoding, Delta, Message, Picture, Token, Usage, pictures_in
from ...models.errors import InputError
from ...pipelines.events import Notice, result_of
from ...pipelines.pages.decoder import Page
from ...pipelines.visual_cot import Answer, Options, Step, VisionModel, asks_for_box, converse
from ..monitoring.visits import current_visit
from ..schemas.chat import DIRECT, ChatRequest, TextPart
from ..schemas.chat_replies import (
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
    PromptTokensDetails,
)
from ..schemas.common import WarningBody, new_id
from .answer import overlay_url, step_body
from .events import Events
from .options import zoom_options
from .resources import Resources

DEFAULT_MAX_TOKENS = 1024


async def chat(body: ChatRequest, resources: Resources) -> Events:
    model = await resources.pool.model(body.model and body.model.removesuffix(DIRECT))
    reply = _Chat(body, model, *await _messages(body, resources))
    async with aclosing(reply.chunks() if body.stream else reply.whole()) as events:
        async for event in events:
            yield event


def _options(body: ChatRequest, choice: int) -> Options:
    limits = body.max_tokens, body.max_completion_tokens
    decoding = Decoding(
        max_tokens=min(filter(None, limits), default=DEFAULT_MAX_TOKENS),
        temperature=body.temperature if body.top_p else 0,  # both mean: the likeliest token
        top_p=body.top_p or 1,
        seed=None if body.seed is None else body.seed ^ choice,
        stop=tuple(body.stop),
        top_logprobs=body.top_logprobs,
    )
    options = zoom_options(body.visual_cot, decoding, body.response_format)
    if (body.model or "").endswith(DIRECT):
        options = replace(options, max_zooms=0)
    return replace(options, brief=False, image_index=body.visual_cot.image_index)


async def _messages(body: ChatRequest, resources: Resources) -> tuple[list[Message], list[Notice]]:
    messages, warnings = [], []
    for i, message in enumerate(body.messages):
        parts: list[str | Picture] = []
        for j, part in enumerate(message.content):
            if isinstance(part, TextPart):
                parts.append(part.text)
                continue
            where = f"messages.{i}.content.{j}.image_url"
            page = await _page(resources, part.image_url.url, body.visual_cot.page, where)
            is_small = part.image_url.detail in ("auto", "low")
            parts.append(Picture(page.image, "low" if is_small else "high"))
            warnings += page.warnings
        role = "system" if message.role == "developer" else message.role
        messages.append(Message(role, tuple(parts) or ("",)))
    return messages, warnings


async def _page(resources: Resources, source: str, number: int | None, param: str) -> Page:
    """A conversation's `page` is for those of its files that have several."""
    first = await resources.images.read(source, param=param)
    if number is None or first.count == 1:
        return first
    del first  # its pixels count against the server's budget
    return await resources.images.read(source, number, param=param)


class _Chat:
    """One request. Its `n` choices run in turn, so all but the first find the caches warm."""

    def __init__(
        self, body: ChatRequest, model: VisionModel, messages: list[Message], warnings: list[Notice]
    ) -> None:
        self._body, self._model, self._messages, self._warnings = body, model, messages, warnings
        name = body.model or model.engine.name
        self._heading = Heading(id=new_id("chatcmpl"), created=int(time.time()), model=name)
        self._usage = Usage()

    async def whole(self) -> Events:
        choices = [await self._choice(index) for index in range(self._body.n)]
        usage = _usage(self._usage)
        yield "result", ChatCompletion(**dict(self._heading), choices=choices, usage=usage)

    async def chunks(self) -> Events:
        for index in range(self._body.n):
            async with aclosing(self._deltas(index)) as deltas:
                async for delta in deltas:
                    yield None, ChatChunk(**dict(self._heading), choices=[delta])
        if self._body.stream_options.include_usage:
            yield None, ChatChunk(**dict(self._heading), choices=[], usage=_usage(self._usage))
        yield None, "[DONE]"

    async def _choice(self, index: int) -> Choice:
        events = converse(self._model, self._messages, _options(self._body, index))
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
        events = converse(self._model, self._messages, _options(self._body, index))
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
        current_visit().add_result(answer.usage, answer.warnings, vars(answer.timings))

    def _logprobs(self, tokens: Sequence[Token]) -> Logprobs | None:
        return _logprobs(tokens) if self._body.logprobs else None

    def _evidence(self, found: Sequence[Step | Notice]) -> Evidence:
        steps = [each for each in found if isinstance(each, Step)]
        include = self._body.visual_cot.include
        warnings = self._warnings + [each for each in found if isinstance(each, Notice)]
        overlay = None
        if steps:
            index = steps[-1].image_index
            own = [step for step in steps if step.image_index == index]
            overlay = overlay_url(pictures_in(self._messages)[index].image, own, include)
        return Evidence(
            steps=[step_body(step, include) for step in steps],
            warnings=[WarningBody.model_validate(warning) for warning in warnings],
            overlay=overlay,
        )


def _logprobs(tokens: Sequence[Token]) -> Logprobs:
    def fields(token: Token) -> dict[str, Any]:
        logprob = max(token.logprob, -9999)  # JSON has no infinity
        spelling = None if "\ufffd" in token.text else list(token.text.encode())
        return {"token": token.text, "logprob": logprob, "bytes": spelling}

    entries = (fields(t) | {"top_logprobs": list(map(fields, t.alternatives))} for t in tokens)
    return Logprobs.model_validate({"content": list(entries)})


def _usage(usage: Usage) -> ChatUsage:
    return ChatUsage(
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        total_tokens=usage.prompt_tokens + usage.completion_tokens,
        prompt_tokens_details=PromptTokensDetails.model_validate(usage),
    )
