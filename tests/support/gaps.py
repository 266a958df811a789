"""A few steps to fill in between, and the ways to run the pipeline on them."""

from itertools import cycle

from viscot.pipelines.events import result_of
from viscot.pipelines.infilling import Infilled, Options, Request, Step, infill

from .infilling import (
    is_infill,
    scripted_models,
)

FLOUR, BREAD = "We bought flour.", "The bread was delicious."


STORY = ("Wake up.", "Eat toast.", "Ride a bus.", "Work hard.", "Go home.")


def request(*steps, pool=(), **options):
    steps = [Step(step) if isinstance(step, str) else step for step in steps or (FLOUR, BREAD)]
    return Request(tuple(steps), Options(select="similarity", **options), tuple(pool))


async def run(models, *steps, **options):
    return await result_of(infill(request(*steps, **options), models), Infilled)


def saying(*texts):
    replies = cycle(texts)
    return scripted_models(lambda call: next(replies))


def infill_calls(models):
    return [call for call in models.writer.calls if is_infill(call)]


def codes(result):
    return [warning.code for warning in result.warnings]
