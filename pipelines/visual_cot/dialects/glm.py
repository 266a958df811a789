"""GLM-4.1V, 4.5V and 4.6V: thousandths of the image, in brackets of any kind."""

import re

from .dialect import THOUSANDTHS, Dialect, listing, region_request, spelling
from .frames import Frame
from .replies import NUMBER

_FORM = "Give me its bounding box as [[x1,y1,x2,y2]]."
_BOXES = listing(rf"\[{THOUSANDTHS}(, ?{THOUSANDTHS}){{3}}\]", ", ?")

GLM = Dialect(
    name="glm",
    frame=Frame(span=1000),
    least_crop=448,  # 16 × 16 image tokens
    ask_box=region_request(_FORM),
    ask_reasoned_box=region_request(_FORM, reasoned=True),
    ask_expression=lambda expression: (
        f"Help me to locate {expression} in the image and give me its bounding boxes."
    ),
    # The box tokens wrap ordinary answers too, so it is the brackets that make a box.
    pattern=re.compile(rf"[\[(<]{NUMBER},{NUMBER},{NUMBER},{NUMBER}[\])>]"),
    marker="<|begin_of_box|>",
    # Written without those tokens, a box can be held to a grammar, which leaves no room to think.
    spell=spelling("[[{},{},{},{}]]"),
    grammar=rf"\n?\[{_BOXES}\]",
)
