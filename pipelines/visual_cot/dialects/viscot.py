"""The authors' own protocol, word for word: fractions of the image padded to a square."""

from .dialect import Dialect
from .frames import Frame
from .replies import BRACKETED

_REQUEST = (
    "provide the bounding box coordinate of the region that can help you answer the question "
    "better."
)
BOX_REQUEST = f"Please {_REQUEST}"
REASONED_BOX_REQUEST = f"Please think step by step and {_REQUEST}"

_FRACTION = r"(0\.[0-9]{3}|1\.000)"

VISCOT = Dialect(
    name="viscot",
    frame=Frame(span=1, padded=True),
    least_crop=224,  # at both of the authors' resolutions
    ask_box=lambda question: f"{question.lower()}. {BOX_REQUEST}",
    ask_reasoned_box=lambda question: f"{question.lower()}. {REASONED_BOX_REQUEST}",
    ask_expression=lambda expression: (
        f"Locate the region this sentence describes: {expression.lower()}. "
        "Please provide the bounding box coordinates."
    ),
    pattern=BRACKETED,
    spell=lambda coordinates: "[{:.3f}, {:.3f}, {:.3f}, {:.3f}]".format(*coordinates),
    grammar=rf" ?\[{_FRACTION}, {_FRACTION}, {_FRACTION}, {_FRACTION}\]( \.)?",
    max_tokens=128,  # it was trained on one box
    brief_question="{question}",  # it was trained on short answers, with no such request
    crop_turn=(
        "Please answer the question based on the original image and local detail image.{question} "
    ),
)
