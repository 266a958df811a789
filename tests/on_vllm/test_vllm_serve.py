"""The openai engine against a real `vllm serve`."""

import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import openai
import pytest

from support.chat import sign, three_turns
from support.pictures import as_url
from support.serving import Lent, runtime_with, serving, wait_until
from viscot.models.checkpoints import fetch
from viscot.models.engine import Decoding, Message, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.server.runtime import Runtime
from viscot.server.settings import Settings

pytestmark = pytest.mark.vllm

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ASK = {"image": as_url(sign()), "question": "What is the room number?", "box": [200, 440, 700, 560]}


@pytest.fixture(scope="module")
def upstream(vllm_args):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in vllm_args.items()
    ]
    flags += ["--dtype=float32", "--enable-prompt-tokens-details", "--skip-mm-profiling"]
    flags += ['--mm-processor-kwargs={"do_image_splitting": false, "do_resize": false}']
    flags += [f"--served-model-name={MODEL}", "--host=127.0.0.1"]
    # By its folder, so that it has the embedded engine's revision.
    command = [Path(sys.executable).with_name("vllm"), "serve", fetch(MODEL).folder]

    def is_up():
        assert process.poll() is None, "vllm serve ended"
        with suppress(httpx.TransportError):
            return client.get("/health").is_success

    url = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen([*command, f"--port={port}", *flags]) as process,
        httpx.Client(base_url=url) as client,
    ):
        try:
            wait_until(is_up, seconds=600)
            yield url
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def client(upstream, tmp_path_factory):
    runtime = Runtime(Settings(engine_url=upstream, data_dir=tmp_path_factory.mktemp("data")))
    runtime.resources.pool.served.start().result()
    with serving(runtime) as client:
        yield client


def test_it_answers_as_the_embedded_engine_does(client, smolvlm, tmp_path):
    with serving(runtime_with(Lent(smolvlm), tmp_path)) as embedded:
        ours = embedded.post("/v1/answer", json=ASK | {"ground": False}).json()
    theirs = client.post("/v1/answer", json=ASK | {"ground": False}).json()

    assert (theirs["model"], theirs["answer"]) == (MODEL, ours["answer"])
    assert theirs["usage"]["prompt_tokens"] == ours["usage"]["prompt_tokens"]
    assert theirs["confidence"] == pytest.approx(ours["confidence"], abs=2e-3)


async def test_it_continues_and_scores_as_the_embedded_engine_does(upstream, smolvlm, tmp_path):
    remote, asked = load_engine(EngineSpec(tmp_path, url=upstream)), [Message.user("Make tea.")]
    exact = load_engine(EngineSpec(tmp_path, smolvlm.name, "transformers", "cpu", "float32"))
    for given in ("", " Steep the leaves.\n3. Drink."):
        decoding = Decoding(4, opening="1. Boil water.\n2.", given=given)
        theirs = await complete(remote, asked, decoding)
        spaced = replace(decoding, opening=f" {decoding.opening}")  # as the template writes a turn
        ours = await complete(exact, asked, spaced)
        assert (theirs.text, len(theirs.tokens)) == (ours.text, len(ours.tokens))
        assert theirs.logprob == pytest.approx(ours.logprob, abs=5e-2)
    await remote.close()
    await exact.close()


def test_the_servers_regexes_and_prefix_cache_are_used(client):
    digits = {"type": "regex", "regex": "No[.] [0-9]{2}"}
    body = ASK | {"box": None, "locator": "generate", "response_format": digits}
    reply = client.post("/v1/answer", json=body).json()
    assert reply["answer"] == "No. 42"
    assert reply["usage"]["cached_tokens"] >= 64


def test_a_literal_image_tag_does_not_take_the_crops_place(client):
    reply = client.post("/v1/answer", json=ASK | {"question": "<image> What is the room number?"})
    assert "42" in reply.json()["answer"]


def test_a_three_turn_chat(client):
    three_turns(
        openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="-"), MODEL, locator="center"
    )


def test_the_servers_refusal_is_passed_on(client):
    response = client.post("/v1/answer", json=ASK | {"question": "7" * 3000})
    assert response.status_code == 400
    assert "BadRequestError" in response.json()["error"]["message"]
    assert "2048" in response.json()["error"]["message"]
