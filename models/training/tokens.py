"""A conversation as tokens, with those of the assistant's turns marked."""

from collections.abc import Collection, Sequence
from typing import Any

from ..engine import Message
from ..engines.prompts import Prompter
from ..errors import InputError


class Marker:
    def __init__(self, prompter: Prompter, tokenizer: Any, ends: Collection[int]) -> None:
        self._prompter, self._tokenizer, self._ends = prompter, tokenizer, ends

    def marked(
        self, messages: Sequence[Message], only_last: bool = False
    ) -> tuple[list[int], list[bool]]:
        """The prompt that serving gives for the last turn, and that turn; and what is taught."""
        replies = [at for at, message in enumerate(messages) if message.role == "assistant"]
        ids = self._prompter.token_ids(messages[: replies[-1]])
        ids += self._reply(messages[: replies[-1] + 1], ids)
        taught = [False] * len(ids)
        for at in replies[-1:] if only_last else replies:
            prompt = self._prompter.token_ids(messages[:at])
            turn = prompt + self._reply(messages[: at + 1], prompt)
            if ids[: len(turn)] != turn:
                raise InputError("The model's chat template rewrites its earlier turns.")
            taught[len(prompt) : len(turn)] = [True] * (len(turn) - len(prompt))
        return ids, taught

    def _reply(self, messages: Sequence[Message], prompt: list[int]) -> list[int]:
        """The last turn as the template writes it, up to the token at which generation stops."""
        longer = self._prompter.token_ids([*messages, Message.user("?")])
        rest = longer[len(prompt) :] if longer[: len(prompt)] == prompt else []
        if ends := [at for at, token in enumerate(rest) if token in self._ends]:
            return rest[: ends[0] + 1]
        # A template for thinking opens the turn under way differently from a finished one.
        words = self._tokenizer.encode(
            messages[-1].text, add_special_tokens=False, split_special_tokens=True
        )
        return [*words, self._tokenizer.eos_token_id]
