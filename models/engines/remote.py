"""Any OpenAI-compatible server: `vllm serve`, SGLang, llama.cpp or a hosted API."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from ..checkpoints import fetch_config
from ..data_urls import data_url
from ..engine import Capability, Completion, Decoding, Delta, Message, Picture, Usage
from ..errors import EngineError, EngineUnavailable, InputError
from ..families import TEXT_ONLY, UNLISTED, Family, family_of
from .remote_replies import Chunk, errors_as_ours
from .spec import EngineSpec

# The server's tokenizer is out of reach, so whatever has the shape of a control token is broken
# by a zero-width space: <|im_end|>, <end_of_utterance>, <image>, [INST] and the like.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|\uff5c]|/?(?:\w+_\w+|image|img|video|global-img|s|bos|eos|pad|unk|think)>)"
    r"|\[(?=/?(?:INST|IMG|gMASK|[A-Z]+_[A-Z]+)\])"
)
# We ask for these unprompted, and do without them where a server refuses them.
_DISPENSABLE = ("logprobs", "stream_options")
CHECK_SECONDS = 3


class RemoteEngine:
    def __init__(self, spec: EngineSpec) -> None:
        if not spec.url:
            raise EngineUnavailable("The openai engine needs the URL of a server.")
        options: dict[str, Any] = {
            "base_url": _base_url(spec.url),
            "api_key": spec.api_key or "unused",  # or $OPENAI_API_KEY would go to this server
            "timeout": spec.timeout,
            "max_retries": spec.retries,
        }
        self._key, self._timeout = spec.api_key, spec.timeout
        # For all tries and the waits between them, should an error's body come in drops.
        self._patience = spec.timeout + spec.retries * (spec.timeout + 60)
        with errors_as_ours(self._key), openai.OpenAI(**options) as client:
            card = _model_card(client, spec.model)
        self.name = card.id
        self.revision: str | None = None
        self.family = _family(getattr(card, "root", None) or card.id)
        self._server = getattr(card, "owned_by", "")
        self.capabilities = frozenset(
            ([] if self.family is TEXT_ONLY else [Capability.IMAGES])
            + ([Capability.REGEX] if self._server == "vllm" else [])
        )
        self._client = openai.AsyncOpenAI(**options)
        self._refused: set[str] = set()

    async def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        if decoding.adapter:
            message = "A remote engine can't be given an adapter. Load it on that server."
            raise InputError(message, param="model", code="unsupported")
        chat = await asyncio.to_thread(lambda: [self._turn(message) for message in messages])
        text, tokens, finish, usage = "", (), None, Usage()
        now = asyncio.get_running_loop().time
        with errors_as_ours(self._key):
            async with await asyncio.wait_for(self._open(chat, decoding), self._patience) as stream:
                deadline = now() + self._timeout  # the client's own is put off by any byte
                while chunk := await _next(stream, deadline):
                    usage = chunk.usage.ours() if chunk.usage else usage
                    for choice in chunk.choices or ():
                        delta = choice.ours()
                        text, tokens = text + delta.text, tokens + delta.tokens
                        finish = choice.finish_reason or finish
                        yield delta
                        if choice.is_progress:
                            deadline = now() + self._timeout
        if finish not in ("stop", "length", "eos", "eos_token", "stop_sequence"):
            raise EngineError(f"The engine's reply broke off (finish reason: {finish}).")
        yield Completion(text, tokens, "length" if finish == "length" else "stop", usage)

    async def check(self) -> None:
        """Any reply will do, but for a server's or its proxy's word that it is down."""
        client = self._client.with_options(timeout=CHECK_SECONDS, max_retries=0)
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                await client.models.with_raw_response.list()
        except (openai.APIError, TimeoutError) as error:
            if (status := getattr(error, "status_code", None)) is None or status >= 500:
                reason = f"it gave {status}" if status else "it does not answer"
                raise EngineUnavailable(f"The engine's server is down: {reason}.") from error

    async def close(self) -> None:
        await self._client.close()

    async def _open(
        self, chat: list[Any], decoding: Decoding
    ) -> openai.AsyncStream[ChatCompletionChunk]:
        """Send the request, and again without any dispensable field that is refused by name."""
        while True:
            fields = self._fields(decoding)
            try:
                return await self._client.chat.completions.create(
                    model=self.name, messages=chat, stream=True, extra_body=fields
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                refused = {name for name in _DISPENSABLE if name in error.message}
                if "max_completion_tokens" in error.message and error.param == "max_tokens":
                    refused = {"max_tokens"}
                if not refused & fields.keys() or decoding.top_logprobs:
                    raise
                self._refused |= refused

    def _fields(self, decoding: Decoding) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        fields: dict[str, Any] = {
            limit: decoding.max_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p if decoding.top_p < 1 else None,
            "seed": decoding.seed,
            "stop": list(decoding.stop) or None,
            "logprobs": True,
            "top_logprobs": decoding.top_logprobs or None,
            "stream_options": {"include_usage": True},
        }
        if decoding.json_schema == {"type": "object"}:
            fields["response_format"] = {"type": "json_object"}
        elif decoding.json_schema is not None:
            schema = {"name": "answer", "strict": True, "schema": dict(decoding.json_schema)}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._server in ("vllm", "sglang", "llamacpp"):
            fields["chat_template_kwargs"] = {"enable_thinking": False}
            fields["skip_special_tokens"] = not decoding.keep_special_tokens
        if self._server == "vllm":
            fields["cache_salt"] = decoding.cache_salt
            if decoding.regex is not None:
                fields["structured_outputs"] = {"regex": decoding.regex}
        return {k: v for k, v in fields.items() if v is not None and k not in self._refused}

    def _turn(self, message: Message) -> dict[str, Any]:
        if not message.pictures:
            return {"role": message.role, "content": _as_text(message.text)}
        return {"role": message.role, "content": [self._part(part) for part in message.parts]}

    def _part(self, part: str | Picture) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": _as_text(part)}
        url = data_url(part.view(self.family))
        detail = {"detail": "high"} if part.detail == "high" else {}
        return {"type": "image_url", "image_url": {"url": url, **detail}}


async def _next(stream: openai.AsyncStream[ChatCompletionChunk], deadline: float) -> Chunk | None:
    with suppress(StopAsyncIteration):
        async with asyncio.timeout_at(deadline):
            return Chunk.model_validate(await anext(stream))


def _as_text(text: str) -> str:
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", text)


def _base_url(url: str) -> str:
    """A bare host means its /v1."""
    url = url.rstrip("/")
    return url if "/" in url.partition("://")[2] else f"{url}/v1"


def _model_card(client: openai.OpenAI, model: str | None) -> openai.types.Model:
    cards = []
    with suppress(openai.NotFoundError):  # not every server lists its models
        cards = list(client.models.list())
    if model is None and len(cards) != 1:
        names = ", ".join(card.id for card in cards[:10]) or "none"
        raise EngineUnavailable(f"Name the model to use. The server lists: {names}.")
    unlisted = openai.types.Model(id=model or "", created=0, object="model", owned_by="")
    return next((card for card in cards if model in (None, card.id)), unlisted)


def _family(name: str) -> Family:
    """From the checkpoint's config, if the model is a folder here or a repository on the hub."""
    if "/" in name:
        with suppress(Exception):  # private, offline, or no checkpoint at all
            return family_of(fetch_config(re.sub(r":[\w-]+$", "", name)))  # as in NAME:direct
    return UNLISTED
