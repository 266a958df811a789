"""Messages to token ids. Both local engines use this, so they are given the very same prompt."""

import threading
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from jinja2 import TemplateError
from transformers import AutoProcessor, AutoTokenizer

from ..checkpoints import Checkpoint
from ..engine import Message, Picture, pictures_in
from ..errors import EngineUnavailable, InputError
from ..families import TEXT_ONLY, Family
from ..views import View

_SLICE = 50_000  # characters
_AT_A_CUT = 16  # more tokens than cutting a text in two can add


def load_processor(checkpoint: Checkpoint, family: Family) -> Any:
    """The checkpoint's processor or, for a model without eyes, its tokenizer."""
    loader = AutoTokenizer if family is TEXT_ONLY else AutoProcessor
    return loader.from_pretrained(checkpoint.folder, trust_remote_code=False)


def tile_layout(processor: Any, view: View) -> list[int]:
    """A view's close-ups and then itself, marked as the processor marks an image it has tiled."""
    grid = {"rows": [[len(view.tiles)]], "cols": [[len(view.tiles[0])]]}
    text = processor.replace_image_token(grid, 0)
    return processor.tokenizer.encode(text, add_special_tokens=False)


def context_exceeded(length: int, context: int) -> InputError:
    return InputError(
        f"The prompt takes {length:,} tokens or more, and the model's context holds {context:,}. "
        'Send less text or fewer images, or use detail "low".',
        code="context_length_exceeded",
    )


class Prompter:
    def __init__(self, checkpoint: Checkpoint, family: Family) -> None:
        self._processor = processor = load_processor(checkpoint, family)
        self._name = checkpoint.name
        self._has_eyes = family is not TEXT_ONLY
        self._tokenizer = getattr(processor, "tokenizer", processor)
        self._template = (
            family.chat_template or processor.chat_template or self._tokenizer.chat_template
        )
        if not self._template:
            raise EngineUnavailable(f"{checkpoint.name} has no chat template.")
        # Some templates leave the opening token to the tokenizer.
        bos = [self._tokenizer.bos_token_id]
        self._opening = bos if self._tokenizer.encode("a")[:1] == bos else []
        self._lock = threading.Lock()  # spelling out a control token flips a tokenizer setting

    def token_ids(self, messages: Sequence[Message]) -> list[int]:
        """The prompt, with one placeholder token for each picture."""
        if not self._has_eyes and pictures_in(messages):
            raise InputError(f"{self._name} reads text only, not images.", code="unsupported")
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        try:
            with self._lock:
                ids = self._tokenizer.apply_chat_template(
                    chat,
                    chat_template=self._template,
                    add_generation_prompt=True,
                    return_dict=False,
                    sanitize_control_tokens=True,
                    enable_thinking=False,
                )
        except (TemplateError, ValueError) as error:
            message = f"The model's chat template refuses these messages: {error}"
            raise InputError(message, param="messages") from error
        return ids if set(self._opening) <= set(ids) else self._opening + ids

    def fitting(self, messages: Sequence[Message], context: int) -> list[int]:
        """`token_ids`, or a refusal if they leave no room in the context for a reply."""
        if len(text := "".join(message.text for message in messages)) > _SLICE:
            least = 0  # counted in slices first: a tokenizer takes a kilobyte of memory a token
            for start in range(0, len(text), _SLICE):
                with self._lock:
                    least += len(self._tokenizer.tokenize(text[start : start + _SLICE])) - _AT_A_CUT
                if least >= context:
                    raise context_exceeded(least, context)
        if len(ids := self.token_ids(messages)) >= context:
            raise context_exceeded(len(ids), context)
        return ids

    @property
    def image_token(self) -> int:
        return self._tokenizer.convert_tokens_to_ids(self._processor.image_token)

    def tile_layout(self, view: View) -> list[int]:
        with self._lock:
            return tile_layout(self._processor, view)

    def _content(self, message: Message) -> str | list[dict[str, str]]:
        if not self._has_eyes:
            return message.text
        content = []
        for are_pictures, run in groupby(message.parts, lambda part: isinstance(part, Picture)):
            if are_pictures:
                content += [{"type": "image"} for _ in run]
            else:  # joined here, so that two halves can't meet later as a control token
                content.append({"type": "text", "text": "\n".join(map(str, run))})
        return content
