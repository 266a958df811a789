"""The turns of a request, and the pictures in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...models.engine import Message, Picture, pictures_in
from ...models.errors import InputError

MAX_ZOOMED_IMAGES = 3


@dataclass(frozen=True)
class Conversation:
    """Earlier turns, and the user's last one split into what leads up to its question and that."""

    history: tuple[Message, ...]
    lead: tuple[str | Picture, ...]
    question: str

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Conversation":
        *history, last = map(_picture_first, messages)
        if last.role != "user":
            raise InputError("The last message must be the user's.", param="messages")
        end = max(
            (i + 1 for i, part in enumerate(last.parts) if isinstance(part, Picture)), default=0
        )
        question = Message.user(*last.parts[end:]).text
        if question:
            return cls(tuple(history), last.parts[:end], question)
        # Several pictures, with no words after them. Words between them are labels, and stay.
        labels = any(isinstance(part, str) for part in last.parts[-len(last.pictures) :])
        return cls(tuple(history), last.parts if labels else tuple(last.pictures), last.text)

    @property
    def pictures(self) -> list[Picture]:
        return pictures_in(self.asking(""))

    def targets(self, index: int | None) -> list[int]:
        """Which pictures the question may be about: its own, or else the latest earlier ones."""
        count, own = len(self.pictures), len(Message.user(*self.lead).pictures)
        if index is None:
            return list(range(count))[-min(own or count, MAX_ZOOMED_IMAGES) :]
        if not 0 <= index < count:
            message = f"There is no image {index}: the conversation has {count}, counted from 0."
            raise InputError(message, param="image_index")
        return [index]

    def asking(self, text: str, *crops: str | Picture) -> list[Message]:
        return [*self.history, Message.user(*self.lead, *crops, text)]

    def about(self, index: int) -> "Conversation":
        """With one picture left, in its small view, so that a box can only refer to that."""
        return self._keeping(self.pictures[index]).changing(0, detail="low")

    def without_pictures(self) -> "Conversation":
        return self._keeping(None)

    def changing(self, index: int, **changes: Any) -> "Conversation":
        """With new values for some fields of one picture."""
        target = self.pictures[index]

        def changed(parts: tuple[str | Picture, ...]) -> tuple[str | Picture, ...]:
            return tuple(replace(target, **changes) if part is target else part for part in parts)

        history = (replace(turn, parts=changed(turn.parts)) for turn in self.history)
        return Conversation(tuple(history), changed(self.lead), self.question)

    def _keeping(self, target: Picture | None) -> "Conversation":
        def keep(parts: tuple[str | Picture, ...]) -> tuple[str | Picture, ...]:
            return tuple(part for part in parts if isinstance(part, str) or part is target)

        history = (replace(turn, parts=keep(turn.parts) or ("",)) for turn in self.history)
        return Conversation(tuple(history), keep(self.lead), self.question)


def _picture_first(message: Message) -> Message:
    """As models are trained, and so that every question on that picture shares a prefix."""
    if len(message.pictures) != 1:
        return message
    return replace(message, parts=tuple(sorted(message.parts, key=lambda p: isinstance(p, str))))
