"""PaliGemma: task prefixes instead of a chat, and a token for each coordinate, y first."""

import re

from .dialect import Dialect, spelling
from .frames import Frame

_DETECT = "detect {}".format  # its one task that gives a box; none gives reasoning
_ANSWER = "answer en {question}"

PALIGEMMA = Dialect(
    name="paligemma",
    frame=Frame(span=1023, order="yxyx"),  # in the makers' training code, the last bin is the edge
    least_crop=224,
    ask_box=_DETECT,
    ask_reasoned_box=_DETECT,
    ask_expression=_DETECT,
    pattern=re.compile(r"<loc(\d{4})>" * 4),
    spell=spelling("<loc{:04}>" * 4, most=1023),
    grammar=None,
    plain_question=_ANSWER,
    brief_question=_ANSWER,
    crop_alone=True,
)
