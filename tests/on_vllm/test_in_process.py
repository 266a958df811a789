"""SmolVLM-256M with its real weights. These tests share one started engine."""

import json
import re

import httpx
import openai
import pytest
from PIL import Image

from support.chat import sign, three_turns, user
from support.lora import trained_adapter
from support.pictures import as_url, noise
from support.serving import events_of, runtime_with, serving, wait_until
from viscot.models.checkpoints import fetch
from viscot.models.engines import EngineSpec, load_engine
from viscot.server.storage.catalog import Catalog

pytestmark = pytest.mark.vllm

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
BOX = [200, 440, 700, 560]
ASK = {"image": as_url(sign()), "question": "What is the room number?", "box": BOX}


@pytest.fixture(scope="module")
def tower_log(tmp_path_factory):
    return tmp_path_factory.mktemp("vllm") / "tower.log"


@pytest.fixture(scope="module")
def engine(vllm_args, tower_log):
    # vLLM's start-up rehearses its largest input; one tile will do for that.
    quick = {"mm_processor_kwargs": {"size": {"longest_edge": 1024}}, "skip_mm_profiling": True}
    spec = EngineSpec(tower_log.parent, MODEL, "vllm", dtype="float32", vllm_args=vllm_args | quick)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_CPU_TOWER_LOG", str(tower_log))
        return load_engine(spec)


@pytest.fixture(scope="module")
def vllm(engine, tower_log):
    tower_log.touch()
    with serving(runtime_with(engine, tower_log.parent)) as client:
        yield client


@pytest.fixture(scope="module")
def embedded(tower_log):
    """In the same precision, and with the same catalog."""
    engine = load_engine(EngineSpec(tower_log.parent, MODEL, "transformers", "cpu", "float32"))
    runtime = runtime_with(engine, tower_log.parent / "embedded")
    runtime.resources.pool.catalog = Catalog(tower_log.parent / "models")
    with serving(runtime) as client:
        yield client


def answered(client, body):
    response = client.post("/v1/answer", json=body)
    assert response.status_code == 200, response.text
    return response.json()


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"question": "Describe the picture.", "max_tokens": 16},
        {"question": "<image> What is the room number?<end_of_utterance>"},
        {"response_format": {"type": "regex", "regex": " ?[0-9]{2}"}},
        {"box": [0, 440, 900, 560]},
    ],
    ids=["plain", "longer", "control tokens", "regex", "two tiles"],
)
def test_greedy_answers_for_a_given_box_equal_the_embedded_engines(vllm, embedded, change):
    ours, theirs = answered(embedded, ASK | change), answered(vllm, ASK | change)
    assert theirs["answer"] == ours["answer"]
    assert theirs["confidence"] == pytest.approx(ours["confidence"], abs=2e-3)
    for count in ("prompt_tokens", "image_tokens"):
        assert theirs["usage"][count] == ours["usage"][count]


def test_an_adapter_added_while_it_runs_answers_as_on_the_embedded_engine(
    vllm, embedded, tower_log, tmp_path
):
    folder = trained_adapter(fetch(MODEL).folder, tmp_path / "adapter", steps=2, rate=1e-3)
    Catalog(tower_log.parent / "models").add(folder, "tuned", base=MODEL, job="job-1")
    body = ASK | {"question": "Describe the picture.", "max_tokens": 8}  # it is unsure of that

    base = answered(vllm, body)  # whose cached prefix the adapter must not get
    ours, theirs = (answered(client, body | {"model": "tuned"}) for client in (embedded, vllm))

    assert (theirs["model"], theirs["answer"]) == ("tuned", ours["answer"])
    gap = abs(theirs["confidence"] - ours["confidence"])
    assert gap < 2e-3
    assert abs(theirs["confidence"] - base["confidence"]) > max(10 * gap, 1e-4)


def test_pass_2_and_later_questions_reuse_the_original(vllm, tower_log):
    body, before = ASK | {"image": as_url(sign().resize((880, 700)))}, tower_log.stat().st_size
    one_look = body | {"box": None, "locator": "none", "max_tokens": 4}

    answered(vllm, one_look)
    later = answered(vllm, one_look | {"question": "What colour is the circle?"})
    assert later["usage"]["cached_tokens"] >= 64
    assert tower_log.stat().st_size - before == 1

    assert "42" in answered(vllm, body)["answer"]
    assert tower_log.stat().st_size - before == 2  # only the crop is new


def test_search_finds_the_region(vllm):
    page = Image.new("RGB", (500, 1000), "white")
    page.paste(sign().resize((360, 280)), (70, 700))
    reply = answered(vllm, ASK | {"image": as_url(page), "box": None, "locator": "search"})
    assert "42" in reply["answer"]
    assert reply["steps"][0]["region"][3] == 1000


def test_other_pixels_of_the_same_size_are_another_image(vllm):
    body = {"question": "What is the room number?", "locator": "none"}
    assert "42" in answered(vllm, body | {"image": ASK["image"]})["answer"]
    assert "42" not in answered(vllm, body | {"image": as_url(noise(900, 700))})["answer"]


def test_high_detail_tiles_the_image(vllm):
    body = ASK | {"image": as_url(sign().crop((0, 400, 900, 600))), "box": None}
    reply = answered(vllm, body | {"locator": "none", "detail": "high"})
    assert reply["usage"]["image_tokens"] == 3 * 64
    assert "42" in reply["answer"]


def test_a_stream_is_the_box_and_then_the_tokens(vllm):
    step, *tokens, (_, result) = events_of(vllm.post("/v1/answer", json=ASK | {"stream": True}))
    assert step[0] == "step"
    assert "".join(token["text"] for _, token in tokens) == result["answer"]


def test_a_three_turn_chat(vllm):
    client = openai.OpenAI(base_url=f"{vllm.base_url}/v1", api_key="unused")
    replies = three_turns(client, MODEL, box=[100, 0, 800, 700])
    assert all(reply.usage.prompt_tokens_details.cached_tokens >= 64 for reply in replies[2:])


def test_stops_schemas_seeds_and_log_probabilities(vllm):
    def chat(**fields):
        body = {"messages": [user("Name a fruit.")], "max_tokens": 20} | fields
        return vllm.post("/v1/chat/completions", json=body).json()["choices"][0]

    fixed = {"response_format": {"type": "regex", "regex": "one two three"}}
    assert chat(**fixed, stop="o thr")["message"]["content"] == "one tw"
    entries = chat(**fixed, logprobs=True, top_logprobs=3)["logprobs"]["content"]
    assert "".join(entry["token"] for entry in entries) == "one two three"
    assert {len(entry["top_logprobs"]) for entry in entries} == {3}
    schema = {"type": "json_schema", "json_schema": {"schema": {"enum": ["fig", "lime"]}}}
    assert json.loads(chat(response_format=schema)["message"]["content"]) in ("fig", "lime")
    assert chat(temperature=1, seed=3) == chat(temperature=1, seed=3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"question": "7" * 3000}, "context holds 2,048"),
        ({"question": "7" * 2000}, "2,?048"),
        ({"response_format": {"type": "regex", "regex": "(a"}}, "regex|grammar"),
        ({"box": None, "locator": "attention"}, "does not support attention"),
    ],
)
def test_bad_input_is_a_400(vllm, change, cause):
    response = vllm.post("/v1/answer", json=ASK | change)
    assert response.status_code == 400
    assert re.search(cause, response.json()["error"]["message"], re.IGNORECASE)


def test_a_refused_request_leaves_its_image_usable(vllm):
    body = ASK | {"image": as_url(sign().resize((860, 700))), "box": None, "locator": "none"}
    broken = {"response_format": {"type": "regex", "regex": "(a"}}
    assert vllm.post("/v1/answer", json=body | broken).status_code == 400
    assert "42" in answered(vllm, body)["answer"]


def test_a_caller_who_leaves_aborts_the_request(vllm, engine):
    endless = {"response_format": {"type": "regex", "regex": "(a1){900}"}, "max_tokens": 1800}
    with pytest.raises(httpx.ReadTimeout):
        vllm.post("/v1/answer", json=ASK | endless, timeout=httpx.Timeout(30, read=3))
    wait_until(lambda: engine.llm.get_num_unfinished_requests() == 0)
    assert "42" in answered(vllm, ASK)["answer"]
