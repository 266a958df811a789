"""One of our servers as the engine of another."""

from contextlib import aclosing, contextmanager
from dataclasses import replace

import pytest

from support.pictures import as_url, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.models.engines import EngineSpec, load_engine

ASK = {"image": as_url(noise(400, 4000)), "question": "What is the locker code?"}


class WithoutLogprobs(ScriptedEngine):
    async def generate(self, messages, decoding):
        async with aclosing(super().generate(messages, decoding)) as outputs:
            async for output in outputs:
                yield replace(output, tokens=())


@contextmanager
def chained(engine, folder):
    with serving(runtime_with(engine, folder / "back")) as back:
        remote = load_engine(EngineSpec(folder, "scripted:direct", url=str(back.base_url)))
        with serving(runtime_with(remote, folder / "front")) as front:
            yield front


@pytest.mark.parametrize(("engine", "is_sure"), [(ScriptedEngine, True), (WithoutLogprobs, False)])
def test_it_gives_the_box_the_answer_and_any_confidence_that_it_has(tmp_path, engine, is_sure):
    with chained(engine(), tmp_path) as front:
        reply = front.post("/v1/answer", json=ASK | {"ground": False}).raise_for_status().json()
    assert reply["answer"] == "9.00"
    assert reply["steps"][0]["box"] == pytest.approx([200, 2000, 400, 2200], abs=5)
    assert (reply["confidence"] is not None) == is_sure
