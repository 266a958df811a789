"""The engine protocol: messages in; tokens and log-probabilities out."""

import math
import operator
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from .errors import InputError
from .families import Family
from .types import Detail, FinishReason

Role = Literal["system", "user", "assistant", "tool"]
Head = tuple[int, int]  # a layer of the language model and one of its attention heads, from 0


class Capability(StrEnum):
    """What an engine can do beyond turning text into text."""

    IMAGES = "images"
    REGEX = "regex-constrained output"
    ATTENTION = "attention"
    FEATURES = "image features"
    TILES = "close-ups laid out as the model's own tiles"
    ADAPTERS = "LoRA adapters"
    SLEEP = "sleep"
    SCORING = "scoring a given text"  # `Decoding.given`, and `Decoding.opening` too
    # An engine without this is never given `Decoding.tools`, a message with `calls` or the role
    # "tool": its caller writes those turns as text. One with it takes them with no tools offered.
    TOOLS = "tool calls"


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright RGB image in a prompt: one small view of it, or tiled in the model's own way."""

    image: Image
    detail: Detail = "low"
    padded: bool = False  # centre the small view in a square, even if its family wouldn't
    tiles: tuple[tuple[Image, ...], ...] = ()  # rows of close-ups, shown with the small view
    # The last view of each kind, and what it was made from. `replace` hands it on to the next pass.
    _views: dict[object, tuple[Image, Image]] = field(default_factory=dict, repr=False)

    def view(self, family: Family) -> Image:
        kind = family.fit, family.tile, family.cell, self.detail, self.padded
        source, view = self._views.get(kind, (None, self.image))
        if source is not self.image:
            view = family.view(self.image, self.detail, self.padded)
            self._views[kind] = self.image, view
        return view


@dataclass(frozen=True)
class Tool:
    """A function that the caller offers to run."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # the JSON Schema of its arguments
    strict: bool = False  # for a server that holds the arguments to the schema only if asked


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # JSON as it was written, which may be broken
    id: str = ""  # always set in a message. A completion may leave it to its caller to make one.


@dataclass(frozen=True)
class Message:
    """One turn. Its strings are always text: a control token in one is only spelled out."""

    role: Role
    parts: tuple[str | Picture, ...]
    calls: tuple[ToolCall, ...] = ()  # that the assistant made, after its text if it has any
    call_id: str = ""  # with the role "tool": the call whose result this is. It has no pictures.

    @classmethod
    def user(cls, *parts: str | Picture) -> Self:
        return cls("user", parts)

    @classmethod
    def assistant(cls, text: str) -> Self:
        return cls("assistant", (text,))

    @classmethod
    def system(cls, text: str) -> Self:
        return cls("system", (text,))

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


def pictures_in(messages: Sequence[Message]) -> list[Picture]:
    return [picture for message in messages for picture in message.pictures]


@dataclass(frozen=True)
class Decoding:
    """How to choose tokens, and what to report about them."""

    max_tokens: int | None = 128  # None, or more than fits: until the context is full
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None
    stop: tuple[str, ...] = ()
    regex: str | None = None
    json_schema: Mapping[str, Any] | None = None
    top_logprobs: int = 0
    keep_special_tokens: bool = False  # some families write their boxes with them
    attention: bool = False  # report where the model looked: in close-ups, or the first picture
    heads: tuple[Head, ...] | Literal["all"] = ()  # whose attention; by default, the family's
    features: bool = False  # report how the model represents the first picture and the prompt
    cache_salt: str | None = None  # calls with different salts share nothing that is cached
    adapter: Path | None = None  # a PEFT LoRA folder, whose content never changes
    expected: str = ""  # words that the reply may well have. They can speed it, never change it.
    in_view: str = field(default="", repr=False)  # so can these, which its pictures show
    opening: str = ""  # the reply begins with this, and the completion is what follows
    given: str = ""  # nothing is written: the completion is this, with its tokens' probabilities

    may_sample_otherwise: bool = False  # no caller chose the temperature and seed

    # These work as in vLLM, and on greedy decoding too. The defaults do nothing.
    presence_penalty: float = 0.0  # taken from the logit of each token that the reply holds
    frequency_penalty: float = 0.0  # the same, for each time that it holds it
    repetition_penalty: float = 1.0  # shrinks the logits of the prompt's tokens and the reply's
    top_k: int = 0  # sample from so many of the likeliest tokens; 0 is all
    min_p: float = 0.0  # and from none that is less likely than this share of the likeliest
    logit_bias: Mapping[int, float] | None = None  # by token id. An unknown id is an InputError.

    # A remote server is sent these two as `chat_template_kwargs` and `reasoning_effort`. They come
    # from callers, so locally they are the template's variables and no more: none may replace the
    # template, the messages, or an option of the tokenizer.
    template_arguments: Mapping[str, Any] | None = None
    reasoning_effort: str | None = None  # OpenAI's word. Any but "none" turns thinking on.

    # The model may call these instead of answering. Never set with `regex` or `json_schema`.
    tools: tuple[Tool, ...] = ()
    must_call: bool = False  # ask for a call. An engine that can't enforce it may still give text.
    parallel_calls: bool = True  # if not, one call at most


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0  # of the prompt's tokens, those that were not computed again
    completion_tokens: int = 0
    image_tokens: int = 0  # of the prompt's tokens, those that stand for pictures

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Token:
    """A token and its log-probability, before temperature and constraints."""

    text: str
    logprob: float
    alternatives: tuple["Token", ...] = ()


@dataclass(frozen=True)
class Delta:
    """New text. It can lag behind `tokens`: a character may span several, or begin a stop."""

    text: str
    tokens: tuple[Token, ...] = ()


@dataclass(frozen=True, eq=False)
class Features:
    """What the model made of a prompt, before it wrote anything."""

    image: NDArray[np.float32]  # [rows, columns, hidden size]: the first picture's tokens
    prompt: NDArray[np.float32]  # [layers, hidden size]: the last token's state after each layer


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: tuple[Token, ...]  # without the end token; empty if the engine gives no probabilities
    finish_reason: FinishReason
    usage: Usage
    # [rows, columns] over the first picture's view. If a picture has close-ups, over those of the
    # first such instead, one below another in reading order.
    attention: NDArray[np.float32] | None = None
    by_head: Mapping[Head, NDArray[np.float32]] | None = None  # the maps whose mean that is
    features: Features | None = None
    # Whole, and only here: their markup is in no delta, nor in `text`. They finish with "stop".
    calls: tuple[ToolCall, ...] = ()

    @property
    def logprob(self) -> float | None:
        """The log-likelihood of the whole text."""
        return sum(token.logprob for token in self.tokens) if self.tokens else None

    @property
    def confidence(self) -> float | None:
        """The mean probability of its tokens."""
        probabilities = [math.exp(token.logprob) for token in self.tokens]
        return sum(probabilities) / len(probabilities) if probabilities else None


class Engine(Protocol):
    """A language model, usually with eyes. Calls made at the same time are batched."""

    name: str
    revision: str | None  # the checkpoint's commit, where it came from a hub
    family: Family
    capabilities: frozenset[Capability]

    def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        """Yield deltas, then one completion. Closing the generator frees the engine."""
        ...

    async def close(self) -> None: ...


async def complete(engine: Engine, messages: Sequence[Message], decoding: Decoding) -> Completion:
    """Generate without streaming."""
    async with aclosing(engine.generate(messages, decoding)) as outputs:
        async for output in outputs:
            if isinstance(output, Completion):
                return output
    raise AssertionError("an engine's last output is a Completion")


def usual_heads(family: Family, heads: Sequence[Head]) -> Sequence[Head]:
    """Of all a model's heads, those known to locate, or else the third quarter of its layers."""
    layers = max(heads)[0] + 1
    middle = range(layers // 2, max(layers * 3 // 4, layers // 2 + 1))
    return family.heads or [(layer, head) for layer, head in heads if layer in middle]


def require(engine: Engine, capability: Capability, *, param: str, instead: str) -> None:
    """Refuse work that needs a capability which the engine lacks, and say what to use instead."""
    if capability not in engine.capabilities:
        raise InputError(
            f"{engine.name}, as it is served here, does not support {capability}. {instead}",
            param=param,
            code="unsupported",
        )
