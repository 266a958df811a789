"""Time Algorithm 2 on a five-step story: a depth at a time, against the paper's recursion.

python benchmarks/infill_order.py --writer HuggingFaceTB/SmolLM2-360M-Instruct
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import click

from viscot.clients.flags import settings_flags, settings_from
from viscot.models.engine import Completion, Decoding, Delta, Engine, Message
from viscot.pipelines.events import Progress
from viscot.pipelines.infilling import Infilled, Models, Options, Request, Step, infill
from viscot.pipelines.infilling.context import Context
from viscot.pipelines.infilling.foveation import multipoint_foveation
from viscot.pipelines.infilling.pipeline import gen_infilling, task_unification
from viscot.pipelines.infilling.records import Gap
from viscot.server.runtime import Runtime
from viscot.server.service.infill import infill_models
from viscot.server.settings import Settings
from viscot.server.settings.mode import COMMAND

STORY = (
    "We woke up before dawn.",
    "The trail began in a pine forest.",
    "At noon we reached the summit.",
    "A storm caught us on the way down.",
    "Hot soup never tasted so good.",
)

Timed = tuple[float, list[Step]]  # seconds, and the new steps in order


class OneAtATime:
    """An engine that is never given a batch."""

    def __init__(self, engine: Engine) -> None:
        self.name, self.revision, self.close = engine.name, engine.revision, engine.close
        self.family, self.capabilities = engine.family, engine.capabilities
        self._engine, self._turn = engine, asyncio.Lock()

    async def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        async with self._turn:
            outputs = [output async for output in self._engine.generate(messages, decoding)]
        yield outputs[-1]


async def by_depth(request: Request, models: Models) -> Timed:
    start = 0.0
    async for event in infill(request, models):
        if isinstance(event, Progress) and event.stage == "depth 1":
            start = time.perf_counter()
        elif isinstance(event, Infilled):
            return time.perf_counter() - start, [step for step in event.steps if step.depth]
    raise AssertionError("the pipeline ends in its result")


async def by_gap(request: Request, models: Models) -> Timed:
    context = Context(request, models)
    steps = await task_unification(context)
    focus = (await multipoint_foveation(context, steps)).focus

    async def rec_gen(before: Step, after: Step, depth: int) -> list[Step]:
        [new] = await gen_infilling(context, [Gap(before, after)], [before, after], focus)
        if depth == request.options.depth:
            return [new]
        return [*await rec_gen(before, new, depth + 1), new, *await rec_gen(new, after, depth + 1)]

    start = time.perf_counter()
    new = [step for pair in pairwise(steps) for step in await rec_gen(*pair, depth=1)]
    return time.perf_counter() - start, new


async def by_text(request: Request, models: Models) -> Timed:
    return await by_gap(request, replace(models, writer=OneAtATime(models.writer)))


ORDERS = {"a depth at a time": by_depth, "a gap at a time": by_gap, "a text at a time": by_text}


async def compare(request: Request, settings: Settings) -> None:
    first: list[Step] = []
    for name, order in ORDERS.items():
        runtime = Runtime(settings, COMMAND)  # fresh models: no order starts from another's cache
        try:
            seconds, steps = await order(
                request, await infill_models(runtime.resources.pool, request)
            )
        finally:
            await runtime.close()
        first = first or steps
        same = sum(one.text == other.text for one, other in zip(first, steps, strict=True))
        click.echo(f"{name:18} {seconds:6.1f} s   {same} of {len(steps)} texts as in the first row")


@click.command(help=__doc__)
@click.option("--images", type=click.Choice(["none", "generate"]), default="none")
@settings_flags({"writer", "writer_url", "embedder", "diffusion_model"})
def main(images: Any, **flags: Any) -> None:
    # Which candidates are copies depends on the order. Under the plain rule the work is the same.
    options = Options(images=images, reject_copies=False)
    asyncio.run(compare(Request(tuple(map(Step, STORY)), options), settings_from(flags)))


if __name__ == "__main__":
    main()
