"""Scores of a new step, from an encoder that had no part in choosing it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....models.embedders import Embedder, ImageEmbedder
from ...infilling import Step
from ...infilling.sentences import overlap
from ...infilling.texts import COPIED_WORDS


@dataclass(frozen=True, kw_only=True)
class Filling:
    """What one method put in the gap. A measure is None where it does not apply."""

    text: str | None = None
    nearness: float | None = None  # its cosine with the hidden step
    image_nearness: float | None = None  # the same for their images, if the encoder has eyes
    consistency: float | None = None  # its mean cosine with the two neighbours
    novelty: float | None = None  # one less its cosine with the given step that is most like it
    is_copy: bool | None = None  # of any given step, in words or in meaning
    error: str | None = None


async def measure(
    scorer: Embedder, new: Step, hidden: Step, given: Sequence[Step], gap: int
) -> Filling:
    """The gap lies before `given[gap]`."""
    told = [step.text for step in given if step.text]
    sides = given[gap - 1].text, given[gap].text
    vectors = await scorer.embed_texts([new.text, hidden.text, *sides, *told])
    nearness, before, after, *likenesses = (vectors[1:] @ vectors[0]).clip(-1, 1).tolist()
    image_nearness = None
    if isinstance(scorer, ImageEmbedder) and new.visual and hidden.visual:
        one, other = await scorer.embed_images([new.visual.image, hidden.visual.image])
        image_nearness = float(one @ other)
    same_words = any(overlap(new.text, text) >= COPIED_WORDS for text in told)
    return Filling(
        text=new.text,
        nearness=nearness,
        image_nearness=image_nearness,
        consistency=(before + after) / 2,
        novelty=1 - max(likenesses),
        is_copy=same_words or max(likenesses) >= scorer.paraphrase,
    )
