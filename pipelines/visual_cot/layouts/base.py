"""What the loop asks of a layout."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ....models.engine import Message
from ...boxes import Box
from ..conversation import Conversation
from ..focus import Array
from ..model import VisionModel
from ..results import Step


@dataclass(frozen=True)
class CropLayout(ABC):
    model: VisionModel
    conversation: Conversation
    brief: bool

    @property
    def question(self) -> str:
        dialect = self.model.dialect
        template = dialect.brief_question if self.brief else dialect.plain_question
        return template.format(question=self.conversation.question)

    @abstractmethod
    def turns(self, steps: Sequence[Step]) -> list[Message]:
        """The question with these crops, of which there may be none."""


class BandLayout(CropLayout):
    """One that can show again, larger, the few lines that an answer was read from."""

    @abstractmethod
    def band(self, steps: Sequence[Step], attention: Array) -> tuple[Box, Box]:
        """The box and the band, in the image's pixels, from the attention over `turns(steps)`."""

    @abstractmethod
    def band_turns(self, band: Step) -> list[Message]: ...
