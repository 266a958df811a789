"""Step 1 of Algorithm 1: write candidate texts for a gap, and choose the most consistent."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ...models.embedders import Vectors
from ..concurrency import together
from . import prompts
from .context import TEMPERATURE, Context
from .records import Gap, Step, TextCandidate
from .sentences import first_sentence, overlap

COPIED_WORDS = 0.75  # the overlap from which a text is a near-copy, whatever its embedding
_MAX_TOKENS = 48


async def write_steps(
    context: Context, gaps: Sequence[Gap], sequence: Sequence[Step], focus: str | None
) -> list[Step]:
    """A step for each gap. Gaps whose candidates all repeat the `sequence` are drawn again."""
    options = context.options
    rejecting = options.reject_copies and options.method == "vcot"
    told = [step.text for step in sequence]
    drawn: dict[float, list[TextCandidate]] = {gap.position: [] for gap in gaps}
    written: dict[float, Step] = {}
    for attempt in range(options.redraws + 1):
        waiting = [gap for gap in gaps if gap.position not in written]
        for gap, more in zip(waiting, await _draw(context, waiting, focus, attempt), strict=True):
            drawn[gap.position] += more
            candidates = await _compared(context, drawn[gap.position], told, rejecting)
            if kept := [one for one in candidates if not one.rejected]:
                best = max(kept, key=lambda one: one.score)
            elif attempt == options.redraws:
                best = _least_like(context, gap, candidates)
            else:
                continue
            told.append(best.text)  # the gaps that follow may not repeat it either
            written[gap.position] = Step(
                best.text, position=gap.position, depth=gap.depth, text_candidates=candidates
            )
    return [written[gap.position] for gap in gaps]


async def _draw(
    context: Context, gaps: Sequence[Gap], focus: str | None, attempt: int
) -> list[list[TextCandidate]]:
    """Each gap's candidates, scored. All are written in one batch, and embedded in another."""
    texts = await together(_write(context, gap, focus, attempt) for gap in gaps)
    await context.embed_texts([text for each in texts for text, _ in each])
    if context.options.compare_with == "images":
        ends = [step for gap in gaps for step in (gap.before, gap.after)]
        await context.embed_visuals([step.visual for step in ends if step.visual])
    return [await _scored(context, gap, each) for gap, each in zip(gaps, texts, strict=True)]


async def _write(
    context: Context, gap: Gap, focus: str | None, attempt: int
) -> list[tuple[str, float]]:
    """Texts with their temperatures. Only the very first is greedy: it would come out the same."""
    method = context.options.method
    count = context.options.text_candidates if method == "vcot" else 1
    seeds = [
        context.seed("text", gap.position, attempt, n) if attempt or n else None
        for n in range(count)
    ]
    asked = prompts.infill(gap, focus, method)
    replies = await together(context.write(asked, _MAX_TOKENS, seed) for seed in seeds)
    return [
        (text, 0.0 if seed is None else TEMPERATURE)
        for reply, seed in zip(replies, seeds, strict=True)
        if (text := first_sentence(reply.text, cut=reply.finish_reason == "length"))
    ]


async def _scored(
    context: Context, gap: Gap, texts: Sequence[tuple[str, float]]
) -> list[TextCandidate]:
    centre = (await _vector(context, gap.before) + await _vector(context, gap.after)) / 2
    vectors = await context.embed_texts([text for text, _ in texts])
    return [
        TextCandidate(text, float(vector @ centre), temperature)
        for (text, temperature), vector in zip(texts, vectors, strict=True)
    ]


async def _vector(context: Context, neighbour: Step) -> Vectors:
    if context.options.compare_with == "images" and neighbour.visual:
        return (await context.embed_visuals([neighbour.visual]))[0]
    return (await context.embed_texts([neighbour.text]))[0]


async def _compared(
    context: Context, candidates: Sequence[TextCandidate], told: Sequence[str], rejecting: bool
) -> tuple[TextCandidate, ...]:
    """Likeness is the nearer of two measures, words and meaning, each over its threshold."""
    steps = await context.embed_texts(told)  # [steps, width]
    vectors = await context.embed_texts([one.text for one in candidates])
    others = [*told, *prompts.EXEMPLAR_STEPS]
    overlaps = await asyncio.to_thread(
        lambda: [max(overlap(one.text, other) for other in others) for one in candidates]
    )
    compared = []
    for one, vector, words in zip(candidates, vectors, overlaps, strict=True):
        meaning = float((steps @ vector).max())
        likeness = max(words / COPIED_WORDS, meaning / context.models.embedder.paraphrase)
        compared.append(replace(one, likeness=likeness, rejected=rejecting and likeness >= 1))
    return tuple(compared)


def _least_like(context: Context, gap: Gap, candidates: Sequence[TextCandidate]) -> TextCandidate:
    if not candidates:
        raise context.empty_reply(f"step for position {gap.position:g}")
    context.warn(
        "near_copy",
        f"Every candidate for position {gap.position:g} was a near-copy of another step. "
        "The least similar was kept.",
    )
    return min(candidates, key=lambda one: one.likeness)
