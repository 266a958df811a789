"""Users' files in, checked records out. docs/data.md describes the layouts.

The readers stream, so data is read once to check it and again to work on it:

    total = checked(questions(data, image_root), skip_bad).count
    for question in sound(questions(data, image_root)):
        ...
"""

from .checking import Checked, checked, sound
from .records import Problem, Question, Story, StoryStep

__all__ = ["Checked", "Problem", "Question", "Story", "StoryStep", "checked", "sound"]
