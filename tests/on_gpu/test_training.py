"""Training in a child process, which on a GPU is in bfloat16, and then serving what it made."""

import pytest

from support.jobs import job_of
from support.labelled import post
from support.pictures import encoded
from support.serving import runtime_with, serving, wait_until
from support.tiny_parts import (
    PLACES,
    colour_plan,
    colour_sample,
    drawn,
    write_drawn_data,
    write_parts,
)
from viscot.models.engine import Decoding, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.training.launch import trained
from viscot.models.training.plan import Stepped

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("family", "tuned"),
    [("smolvlm", "lora"), ("smolvlm", "full"), ("qwen3-vl", "lora"), ("qwen2.5-vl", "full")],
)
async def test_a_model_learns_four_colours_and_is_served(family, tuned, device, tmp_path):
    plan = colour_plan(family, tmp_path, tuned=tuned, steps=120, on_cpu=device == "cpu")

    losses = [event.loss async for event in trained(plan) if isinstance(event, Stepped)]

    weights, adapter = (plan.start, plan.result) if tuned == "lora" else (plan.result, None)
    engine = load_engine(EngineSpec(tmp_path, str(weights), "transformers", device))
    decoding = Decoding(max_tokens=8, adapter=adapter)
    replies = [await complete(engine, colour_sample(c).messages[:1], decoding) for c in PLACES]
    await engine.close()
    assert losses[-1] < losses[0] / 10
    assert [reply.text.strip() for reply in replies] == list(PLACES)


@pytest.mark.parametrize("made", ["adapter", "checkpoint"])
def test_a_train_job_makes_a_model_that_answers_over_http(made, original_llava, device, tmp_path):
    language, tower = map(str, write_parts(tmp_path))
    joined = {"language_model": language, "vision_tower": tower, "captions": "captions.jsonl"}
    fields = joined | {"method": "full"} if made == "checkpoint" else {}
    engine = load_engine(EngineSpec(tmp_path, str(original_llava), "transformers", device))
    settings = {"device": device, "data_root": [tmp_path], "train_from": [language, tower]}

    with serving(runtime_with(engine, tmp_path / "data", **settings)) as client:
        data = write_drawn_data(tmp_path / "drawn")
        fields |= {"name": "colours", "epochs": 100, "batch_size": 8, "learning_rate": 3e-3}
        job_id = post(client, "train", data, checkpoint_steps=50, **fields).json()["id"]
        wait_until(lambda: job_of(client, job_id)["status"] not in ("queued", "running"), 900)
        job = job_of(client, job_id)
        assert job["status"] == "succeeded", job["error"]
        asked = {"question": "Colour?", "model": "colours", "preset": "paper"}
        answers = [
            client.post("/v1/answer", files={"image": encoded(drawn(colour))}, data=asked).json()
            for colour in PLACES
        ]

    assert job["result"]["format"] == made
    assert [each["answer"] for each in answers] == list(PLACES)
