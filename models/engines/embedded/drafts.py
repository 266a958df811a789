"""Guesses at the next tokens, which one step can check together. Most answers are copied."""

from collections.abc import Sequence

import numpy as np

STEP_TOKENS = 8  # on a CPU a step waits for the weights, and so many cost twice as much as one
GIVEN_TOKENS = 32  # of a text that is scored or expected. Each has a whole row of logits.
_CONTEXT = 6  # tokens that are compared


def rest_of(expected: Sequence[int], written: Sequence[int]) -> list[int]:
    """A reply that has gone as expected so far will likely go on so."""
    is_on_course = written == expected[: len(written)]
    return list(expected[len(written) :][:GIVEN_TOKENS]) if is_on_course else []


def continuation(written: Sequence[int], source: Sequence[int], most: int) -> list[int]:
    """What follows the end of `written` in `source`: more of it, the longer the match."""
    if most < 1:
        return []
    tokens = np.array(source)
    ends, length = np.arange(len(tokens) - 1), 0
    for token in reversed(written[-_CONTEXT:]):
        reaching = ends[ends >= length]
        if not (matching := reaching[tokens[reaching - length] == token]).size:
            break
        ends, length = matching, length + 1
    if not length:
        return []
    return list(source[ends[0] + 1 :][: min(most, 2 * length + 1)])
