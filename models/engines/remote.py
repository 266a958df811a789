"""Any OpenAI-compatible server: `vllm serve`, SGLang, llama.cpp or a hosted API."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import Choice

from ..checkpoints import fetch_config
from ..data_urls import data_url
from ..engine import Capability, Completion, Decoding, Delta, Message, Picture, Token, Usage
from ..errors import Busy, EngineError, EngineTimeout, EngineUnavailable, InputError
from ..families import TEXT_ONLY, UNLISTED, Family, family_of
from . import EngineSpec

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
        with openai.OpenAI(**options) as client:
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
        with _by_name():
            async with await self._open(chat, decoding) as stream:
                async for chunk in stream:
                    usage = _usage(chunk) or usage
                    for choice in chunk.choices or ():  # servers leave out what OpenAI requires
                        delta = Delta(_text(choice), _tokens(choice))
                        text, tokens = text + delta.text, tokens + delta.tokens
                        finish = choice.finish_reason or finish
                        yield delta
        if finish not in ("stop", "length", "eos", "eos_token", "stop_sequence"):
            raise EngineError(f"The engine's reply broke off (finish reason: {finish}).")
        yield Completion(text, tokens, "length" if finish == "length" else "stop", usage)

    async def check(self) -> None:
        """Any reply will do, but for a server's or its proxy's word that it is down."""
        try:
            await self._client.with_options(timeout=CHECK_SECONDS, max_retries=0).models.list()
        except openai.APIError as error:
            if getattr(error, "status_code", 503) >= 500:
                raise EngineUnavailable(f"The engine's server is down: {error}") from error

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


def _as_text(text: str) -> str:
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", text)


def _base_url(url: str) -> str:
    """A bare host means its /v1."""
    url = url.rstrip("/")
    return url if "/" in url.partition("://")[2] else f"{url}/v1"


def _model_card(client: openai.OpenAI, model: str | None) -> openai.types.Model:
    cards = []
    with _by_name(), suppress(openai.NotFoundError):  # not every server lists its models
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
            return family_of(fetch_config(name))
    return UNLISTED


def _text(choice: Choice) -> str:
    return (choice.delta and choice.delta.content) or ""


def _tokens(choice: Choice) -> tuple[Token, ...]:
    entries = (choice.logprobs and choice.logprobs.content) or []
    ended = choice.finish_reason == "stop" and not getattr(choice, "stop_reason", None)
    if ended and entries and not _text(choice).endswith(entries[-1].token):
        entries = entries[:-1]  # the end token, which some servers report
    return tuple(
        Token(e.token, e.logprob, tuple(Token(t.token, t.logprob) for t in e.top_logprobs or ()))
        for e in entries
    )


def _usage(chunk: ChatCompletionChunk) -> Usage | None:
    if chunk.usage is None:
        return None
    details = chunk.usage.prompt_tokens_details
    cached = (details and details.cached_tokens) or 0
    return Usage(chunk.usage.prompt_tokens or 0, cached, chunk.usage.completion_tokens or 0)


@contextmanager
def _by_name() -> Iterator[None]:
    """Pass the server's errors on as ours, with its own words and code."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise EngineError(
            f"The engine's server sent something that is not JSON: {error}"
        ) from error
    except openai.APITimeoutError as error:
        raise EngineTimeout("The engine's server did not answer in time.") from error
    except openai.APIConnectionError as error:
        message = f"The engine's server can't be reached: {error.__cause__ or error}"
        raise EngineUnavailable(message) from error
    except openai.APIError as error:
        status = getattr(error, "status_code", None)
        kinds = {400: InputError, 413: InputError, 422: InputError, 429: Busy}
        kind = (kinds | {503: EngineUnavailable, 504: EngineTimeout}).get(status or 0, EngineError)
        said = error.body.get("message") if isinstance(error.body, dict) else None
        raise kind(
            f"The engine's server gave {type(error).__name__}: {said or error.message}",
            param=error.param if isinstance(error.param, str) else None,
            code=error.code if isinstance(error.code, str) and not error.code.isdigit() else None,
        ) from error
