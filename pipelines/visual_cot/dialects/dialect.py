"""A dialect is how one family of models is asked for a box, and how it writes one."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ....models.types import Size
from ...boxes import Box
from .frames import Coordinates, Frame
from .replies import final_box, words

BRIEF = "{question}\nGive a very brief answer."
THOUSANDTHS = "(1000|[1-9][0-9]{0,2}|0)"  # for grammars


class UnreadableBox(ValueError):
    """The model's reply holds no usable box. The message says why, after "The model's box"."""


@dataclass(frozen=True)
class Dialect:
    name: str
    frame: Frame
    least_crop: int  # the sampler's least side, in pixels of the original

    # Pass 1's prompts, each made from the user's words.
    ask_box: Callable[[str], str]
    ask_reasoned_box: Callable[[str], str]
    ask_expression: Callable[[str], str]

    pattern: re.Pattern[str]  # finds a box in a reply; its four groups are the coordinates
    spell: Callable[[Coordinates], str]
    grammar: str | None  # a regex for a whole reply; None where boxes need special tokens
    marker: str = ""  # a token that sets the answer apart from boxes in the prose around it

    # Pass 2's prompts, as templates of {question}.
    plain_question: str = "{question}"
    brief_question: str = BRIEF
    crop_turn: str | None = None  # for models trained to get the crop in a turn after their box
    crop_alone: bool = False  # for models that take one image only

    def write(self, box: Box, size: Size, view: Size) -> str:
        return self.spell(self.frame.from_box(box, size, view))

    def read(self, reply: str, size: Size, view: Size) -> Box:
        """The box of a reply, in pixels of an image that the model saw at the size `view`."""
        match = final_box(reply, self.pattern, self.marker)
        if match is None:
            raise UnreadableBox("is missing, malformed or cut short")
        a, b, c, d = map(float, match.groups())
        box, extent = self.frame.to_box((a, b, c, d), size, view), self.frame.extent(size)
        if box.width < 0 or box.height < 0:
            raise UnreadableBox("has its corners swapped")
        if not box.area:
            raise UnreadableBox("is empty")
        if self.frame.span != 1 and max(a, b, c, d) <= 1:
            raise UnreadableBox("is in fractions, which are not this dialect's units")
        # Rounding may put an edge just outside the frame; further out, the units are wrong.
        if not Box.around(*extent.center, extent.width * 1.1, extent.height * 1.1).holds(box):
            raise UnreadableBox("has coordinates out of range")
        # It may also push a box that ends at the image's edge half a thousandth into the image.
        inside, step = box.clipped(size), max(size) / 1000
        if inside.width <= min(box.width, step) / 2 or inside.height <= min(box.height, step) / 2:
            raise UnreadableBox("lies wholly outside the image, in its padding")
        return inside

    def thought(self, reply: str) -> str | None:
        """What a reply says before its box."""
        match = final_box(reply, self.pattern, self.marker)
        return words(reply[: match.start()] if match else reply) or None


def region_request(form: str, *, reasoned: bool = False) -> Callable[[str], str]:
    """The paper's request, for a model that was not trained on it. `form` asks for its own box."""
    request = "the one region of the image that can help you answer this question."
    if reasoned:
        request = f"Think step by step about where to look. Write your steps, then locate {request}"
    else:
        request = f"Do not answer yet. Locate {request}"
    return lambda question: f"{question}\n{request} {form}"


def spelling(template: str, most: int = 1000) -> Callable[[Coordinates], str]:
    """Write coordinates as whole numbers from 0 to `most`, in a template's four fields."""
    return lambda coordinates: template.format(*(min(max(round(c), 0), most) for c in coordinates))
