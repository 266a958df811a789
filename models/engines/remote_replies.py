"""What a remote server says, made ours. None of it is trusted to be sound, or safe to pass on."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..engine import Delta, Token, Usage
from ..errors import Busy, EngineError, EngineTimeout, EngineUnavailable, InputError

_KINDS = {
    400: InputError,
    413: InputError,
    422: InputError,
    429: Busy,
    503: EngineUnavailable,
    504: EngineTimeout,
}
_ABOUT_THE_KEY = ("401", "403", "407", "invalid_api_key")  # as a status, or a stream's own code
_SHARED_WITH_KEY = 8  # characters in a row, at which a word is taken to quote the key
_MAX_QUOTE = 1000


class _Part(BaseModel):
    """Servers leave out what OpenAI requires, so nearly everything is optional."""

    # Any bound makes pydantic refuse strings that aren't Unicode.
    model_config = ConfigDict(from_attributes=True, str_max_length=1 << 31)


class _Token(_Part):
    token: str
    logprob: float | None = Field(lt=1)  # rounding may take it past 0, and JSON has no infinity
    top_logprobs: list["_Token"] | None = None

    def ours(self) -> Token:
        logprob = -math.inf if self.logprob is None else self.logprob
        return Token(self.token, logprob, tuple(t.ours() for t in self.top_logprobs or ()))


class _Logprobs(_Part):
    content: list[_Token] | None = None


class _Written(_Part):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class Choice(_Part):
    delta: _Written | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None
    stop_reason: Any = None

    @property
    def is_progress(self) -> bool:
        """A server that is stuck may still send empty chunks, to keep the connection open."""
        return any(value for part in (self.delta, self.logprobs) if part for _, value in part)

    def ours(self) -> Delta:
        text = (self.delta and self.delta.content) or ""
        entries = (self.logprobs and self.logprobs.content) or []
        ended = self.finish_reason == "stop" and not self.stop_reason
        if ended and entries and not text.endswith(entries[-1].token):
            entries = entries[:-1]  # the end token, which some servers report
        return Delta(text, tuple(entry.ours() for entry in entries))


class _Details(_Part):
    cached_tokens: int | None = None


class _Usage(_Part):
    prompt_tokens: int | None = Field(None, ge=0)
    completion_tokens: int | None = Field(None, ge=0)
    prompt_tokens_details: _Details | None = None

    def ours(self) -> Usage:
        cached = self.prompt_tokens_details and self.prompt_tokens_details.cached_tokens
        return Usage(self.prompt_tokens or 0, max(cached or 0, 0), self.completion_tokens or 0)


class Chunk(_Part):
    choices: list[Choice] | None = None
    usage: _Usage | None = None


@contextmanager
def errors_as_ours(key: str | None) -> Iterator[None]:
    """With the server's own words and code, but nothing of the `key` that it was sent."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EngineError("The engine's server sent something that is not JSON.") from error
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its shape"
        raise EngineError(f"The engine's server sent a reply with a fault in {where}.") from error
    except (openai.APITimeoutError, TimeoutError) as error:
        raise EngineTimeout("The engine's server did not answer in time.") from error
    except openai.APIConnectionError as error:
        cause = _without(key, str(error.__cause__ or error))
        raise EngineUnavailable(f"The engine's server can't be reached: {cause}") from error
    except openai.APIError as error:
        status = getattr(error, "status_code", 0)
        if str(status or error.code) in _ABOUT_THE_KEY:
            message = (
                f"The engine's server refused this server's key ({status or error.code}). The "
                "operator should check that key, and its access to the model."
            )
            raise EngineError(message, code="engine_key_refused") from error
        said = error.body.get("message") if isinstance(error.body, dict) else None
        said, param, code = (
            _without(key, text) if isinstance(text, str) and not text.isdigit() else None
            for text in (str(said or error.message), error.param, error.code)
        )
        message = f"The engine's server gave {type(error).__name__}: {said or status}"
        raise _KINDS.get(status, EngineError)(message, param=param, code=code) from error


def _without(key: str | None, text: str) -> str:
    def hidden(word: re.Match[str]) -> str:
        runs = re.findall(f"(?=(.{{{_SHARED_WITH_KEY}}}))", word[0])
        return "[key]" if key and (word[0] == key or any(run in key for run in runs)) else word[0]

    return re.sub(r"""[^\s'"`,;:()=]*[^\s'"`,;:()=.]""", hidden, text[:_MAX_QUOTE])
