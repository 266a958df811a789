"""Which of several copies of a model gets a prompt, so that it meets the caches that it warmed."""

import hashlib
from collections.abc import Sequence

from PIL.Image import Resampling

from ..engine import Message, pictures_in


def rank_for(messages: Sequence[Message], ranks: int) -> int | None:
    """The same for every pass and question on one image. None leaves it to the engine's balance."""
    if ranks == 1 or not (pictures := pictures_in(messages)):
        return None
    # Of the original, since passes differ in how they show it. A sample of its pixels will do.
    sample = pictures[0].image.resize((128, 128), Resampling.NEAREST)
    return int.from_bytes(hashlib.sha256(sample.tobytes()).digest()[:8]) % ranks
