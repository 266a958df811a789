"""A model's tokens: their text, which of them end a reply, and which a grammar allows."""

import copy
import json
from functools import cached_property
from typing import Any

import llguidance.hf
from llguidance import LLMatcher, LLTokenizer

from ...engine import Decoding
from ...errors import InputError


class Vocabulary:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = copy.deepcopy(tokenizer)  # never changed, so any thread may read it
        self._size: int = model.config.get_text_config().vocab_size
        self.decoder = self._tokenizer.backend_tokenizer
        ends = model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        self.ends: list[int] = [end for end in dict.fromkeys(ends) if end is not None]

    def text(self, token: int) -> str:
        """One token's text, with the leading space that decoding it alone would drop."""
        text = self.decoder.decode([token], skip_special_tokens=False)
        spaced = (self.decoder.id_to_token(token) or "").startswith("▁")
        return f" {text}" if spaced and not text.startswith(" ") else text

    def matcher(self, decoding: Decoding) -> LLMatcher | None:
        if decoding.regex is not None:
            grammar = LLMatcher.grammar_from_regex(decoding.regex)
        elif decoding.json_schema is not None:
            # Left free, a small model spends all its tokens on white space.
            grammar = LLMatcher.grammar_from_json_schema(
                json.dumps(decoding.json_schema), defaults={"whitespace_pattern": " ?"}
            )
        else:
            return None
        matcher = LLMatcher(self._for_grammars, grammar, log_level=0)
        if matcher.is_error():
            message = f"The format can't be enforced: {matcher.get_error()}"
            raise InputError(message, param="response_format")
        return matcher

    @cached_property
    def _for_grammars(self) -> LLTokenizer:
        size = max(self._size, len(self._tokenizer))
        return llguidance.hf.from_tokenizer(self._tokenizer, size, self.ends)
