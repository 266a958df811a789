"""A dialect is how one family of models is asked for a box, and how it writes one."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ....models.types import Size
from ...boxes import Box
from .frames import Coordinates, Frame
from .replies import final_boxes, words

BRIEF = "{question}\nGive a very brief answer."
THOUSANDTHS = "(1000|[1-9][0-9]{0,2}|0)"  # for grammars
MAX_BOXES = 10  # of one reply
_SAME_BOX = 0.9  # the IoU of a box that is only repeated


class UnreadableBox(ValueError):
    """The model's reply holds no usable box. The message says why, after "The model's box"."""


@dataclass(frozen=True)
class Written:
    box: Box
    text: str  # a reply that gives this box alone, in the model's own characters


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
    max_tokens: int = 40 * MAX_BOXES  # of a reply without reasoning

    # Pass 2's prompts, as templates of {question}.
    plain_question: str = "{question}"
    brief_question: str = BRIEF
    crop_turn: str | None = None  # for models trained to get the crop in a turn after their box
    crop_alone: bool = False  # for models that take one image only

    def write(self, box: Box, size: Size, view: Size) -> str:
        return self.spell(self.frame.from_box(box, size, view))

    def read(self, reply: str, size: Size, view: Size) -> list[Written]:
        """A reply's usable boxes, in pixels of an image that the model saw at the size `view`."""
        matches = final_boxes(reply, self.pattern, self.marker)
        is_one = len({match[0] for match in matches}) == 1
        boxes: list[Written] = []
        faults: list[UnreadableBox] = []
        for match in matches:
            try:
                box = self._box(match, size, view)
            except UnreadableBox as fault:
                faults.append(fault)
                continue
            if len(boxes) < MAX_BOXES and all(box.iou(each.box) < _SAME_BOX for each in boxes):
                thought = None if boxes else self.thought(reply)
                own = f"{thought}\n{match[0]}" if thought else match[0]
                boxes.append(Written(box, reply if is_one else own))
        if not boxes:
            raise faults[0] if faults else UnreadableBox("is missing, malformed or cut short")
        return boxes

    def thought(self, reply: str) -> str | None:
        """What a reply says before its boxes."""
        matches = final_boxes(reply, self.pattern, self.marker)
        return words(reply[: matches[0].start()] if matches else reply) or None

    def _box(self, match: re.Match[str], size: Size, view: Size) -> Box:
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


def region_request(form: str, *, reasoned: bool = False) -> Callable[[str], str]:
    """The paper's request, for a model that was not trained on it. `form` asks for its own box."""
    request = "the one region of the image that can help you answer this question."
    if reasoned:
        request = f"Think step by step about where to look. Write your steps, then locate {request}"
    else:
        request = f"Do not answer yet. Locate {request}"
    return lambda question: f"{question}\n{request} {form}"


def listing(entry: str, separator: str) -> str:
    """A grammar for one entry or several."""
    return f"{entry}({separator}{entry}){{0,{MAX_BOXES - 1}}}"


def spelling(template: str, most: int = 1000) -> Callable[[Coordinates], str]:
    """Write coordinates as whole numbers from 0 to `most`, in a template's four fields."""
    return lambda coordinates: template.format(*(min(max(round(c), 0), most) for c in coordinates))
