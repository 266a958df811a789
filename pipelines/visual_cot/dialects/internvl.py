"""InternVL: thousandths of the whole image, however it was tiled."""

from .dialect import Dialect, region_request, spelling
from .frames import Frame
from .replies import BRACKETED

_FORM = "Please provide its bounding box coordinate as [[x1, y1, x2, y2]], from 0 to 1000."

INTERNVL = Dialect(
    name="internvl",
    frame=Frame(span=1000),
    least_crop=448,  # one tile
    ask_box=region_request(_FORM),
    ask_reasoned_box=region_request(_FORM, reasoned=True),
    ask_expression=lambda expression: (
        "Please provide the bounding box coordinate of the region this sentence describes: "
        f"<ref>{expression}</ref>"
    ),
    pattern=BRACKETED,
    spell=spelling("<ref>region</ref><box>[[{}, {}, {}, {}]]</box>"),
    grammar=None,
)
