"""A tiny checkpoint in VisCoT's layout, converted on first use, on both engines."""

import pytest

from support.pictures import noise
from support.scripted import with_sound_boxes
from viscot.models.engine import Decoding
from viscot.models.engines import EngineSpec, load_engine
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, ask

pytestmark = pytest.mark.vllm


async def test_both_engines_run_the_two_passes_alike(
    vllm_args, original_llava, tiny_viscot, tmp_path
):
    async def answers(engine):
        model, short = with_sound_boxes(engine), Decoding(max_tokens=8)
        return [
            await result_of(
                ask(model, noise(500, 301), "What?", Options(box=box, decoding=short)), Answer
            )
            for box in (None, Box(20, 30, 200, 100))
        ]

    vllm = load_engine(
        EngineSpec(tmp_path, str(original_llava), "vllm", vllm_args=vllm_args, dtype="float32")
    )
    try:
        theirs, ours = await answers(vllm), await answers(tiny_viscot)
    finally:
        await vllm.close()

    assert theirs[0].steps[0].locator == "generate"
    assert theirs[0].usage.cached_tokens > 0
    for their, our in zip(theirs, ours, strict=True):
        assert (their.steps[0].box, their.usage.prompt_tokens) == (
            our.steps[0].box,
            our.usage.prompt_tokens,
        )
        logprobs = [token.logprob for token in our.tokens]
        assert [token.logprob for token in their.tokens] == pytest.approx(logprobs, abs=1e-2)
