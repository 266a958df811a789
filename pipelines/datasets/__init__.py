"""Users' files in, checked records out. docs/data.md describes the layouts.

The readers yield a record or a `Problem` for each row:

    rows = list(questions(data, image_root))
    checked(rows, skip_bad)
    for question in sound(rows):
        ...
"""

from .checking import Checked, checked, sound
from .folders import MAX_FILES, MAX_UNPACKED_BYTES, documents, inside, unpack
from .question_files import questions
from .records import Problem, Question, Story, StoryStep
from .sources import DOMAINS, domain
from .story_files import stories

__all__ = [
    "DOMAINS",
    "MAX_FILES",
    "MAX_UNPACKED_BYTES",
    "Checked",
    "Problem",
    "Question",
    "Story",
    "StoryStep",
    "checked",
    "documents",
    "domain",
    "inside",
    "questions",
    "sound",
    "stories",
    "unpack",
]
