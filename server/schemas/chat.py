"""OpenAI's chat request. A parameter is honoured or refused by name, never ignored."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from ...models.errors import InputError
from .answer import EXAMPLE_IMAGE, ZoomFields
from .common import Body, ImageString, MaxTokens, ResponseFormat, Seed, Temperature

DIRECT = ":direct"  # after a model's name: never zoom
MAX_IMAGES = 32
MAX_TEXT = 4_000_000  # characters: about a million tokens

# Fields that can't change a reply, whatever they hold.
_BOOKKEEPING = {
    *("user", "metadata", "store", "service_tier", "safety_identifier", "parallel_tool_calls"),
    *("prompt_cache_key", "prompt_cache_retention", "include_obfuscation", "cache_control"),
    *("name", "refusal", "annotations", "visual_cot", "parsed", "reasoning_content"),  # of messages
}
# Fields that we don't implement, with the values at which they do nothing.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "repetition_penalty": (1,),
    "top_k": (0, -1),
    "min_p": (0,),
    "logit_bias": ({},),
    "tools": ([],),
    "tool_calls": ([],),
    "functions": ([],),
    "tool_choice": ("none", "auto"),
    "function_call": ("none", "auto"),
    "modalities": (["text"],),
    "reasoning_effort": ("none",),
    "verbosity": ("medium",),
}


class ChatBody(Body):
    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        for name in fields.keys() - cls.model_fields.keys() - _BOOKKEEPING:
            if fields[name] is not None and fields[name] not in _NEUTRAL.get(name, ()):
                raise InputError(
                    f"{name} is not supported.", param=name, code="unsupported_parameter"
                )
        return {name: value for name, value in fields.items() if name in cls.model_fields}


class TextPart(ChatBody):
    type: Literal["text"]
    text: str


class ImageUrl(ChatBody):
    url: ImageString
    detail: Literal["auto", "low", "high", "original"] = "auto"
    """`auto` and `low` show one small view and zoom; the others also tile the whole image."""


class ImagePart(ChatBody):
    type: Literal["image_url"]
    image_url: Annotated[
        ImageUrl, BeforeValidator(lambda v: {"url": v} if isinstance(v, str) else v)
    ]


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


Part = Annotated[TextPart | ImagePart, Field(discriminator="type")]
Parts = Annotated[list[Part], Field(fail_fast=True)]


class ChatMessage(ChatBody):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[Parts, BeforeValidator(_as_parts, json_schema_input_type=str | Parts)] = []

    @property
    def images(self) -> list[ImagePart]:
        return [part for part in self.content if isinstance(part, ImagePart)]

    @model_validator(mode="after")
    def _images_are_the_users(self) -> Self:
        if self.images and self.role != "user":
            raise ValueError("only the user's messages can hold images")
        if not self.content and self.role == "user":
            raise ValueError("the user's message has no content")
        return self


class StreamOptions(ChatBody):
    include_usage: bool = False


class VisualCot(ZoomFields):
    image_index: int | None = Field(default=None, ge=0)
    """The one image to zoom into, counted from 0 through the whole conversation."""


Stops = Annotated[list[Annotated[str, Field(min_length=1, max_length=256)]], Field(max_length=16)]

_EXAMPLE_CONTENT = [
    {"type": "image_url", "image_url": {"url": EXAMPLE_IMAGE}},
    {"type": "text", "text": "What is the total?"},
]


class ChatRequest(ChatBody):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"messages": [{"role": "user", "content": _EXAMPLE_CONTENT}]}]
        }
    )

    model: str | None = None
    messages: list[ChatMessage] = Field(min_length=1, max_length=2048, fail_fast=True)
    visual_cot: VisualCot = VisualCot()
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: MaxTokens | None = None
    max_completion_tokens: MaxTokens | None = None
    temperature: Temperature = 0
    top_p: float = Field(1, ge=0, le=1)
    seed: Seed | None = None
    n: int = Field(1, ge=1, le=16)
    stop: Annotated[
        Stops,
        BeforeValidator(
            lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | Stops
        ),
    ] = []
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=20)
    response_format: ResponseFormat | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.top_logprobs and not self.logprobs:
            raise InputError("top_logprobs needs logprobs: true.", param="top_logprobs")
        if sum(len(message.images) for message in self.messages) > MAX_IMAGES:
            raise InputError(f"A conversation can hold {MAX_IMAGES} images.", param="messages")
        parts = (part for message in self.messages for part in message.content)
        if sum(len(part.text) for part in parts if isinstance(part, TextPart)) > MAX_TEXT:
            message = f"A conversation can hold {MAX_TEXT:,} characters of text."
            raise InputError(message, param="messages", code="context_length_exceeded")
        return self
