"""A client's own loop of two calls, against llama.cpp's server or `vllm serve`."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
from PIL.Image import Image

from viscot.models.data_urls import data_url

from .workload import TOKENS, Model, Task

# For tests/vllm_cpu_plugin, which stands in for the CPU kernels that vLLM's wheel lacks.
_CPU_SHIM = {"TORCH_CPU_SHIM": "1", "VLLM_CPU_KVCACHE_SPACE": "1", "GLOO_SOCKET_IFNAME": "lo"}
_CPU_FLAGS = ["--enforce-eager", "--dtype", "float32", "--block-size", "32", "--max-num-seqs", "8"]


class Loop:
    def __init__(self, client: httpx.Client, model: Model) -> None:
        self._client, self._model = client, model

    def two_calls(self, task: Task) -> float:
        view, crop = self._model.pictures(task)
        return self._call(task, [view]) + self._call(task, [view, crop])

    def _call(self, task: Task, images: list[Image]) -> int:
        """Tiles are counted from the tokens that were not cached: text makes less than one."""
        parts = [{"type": "image_url", "image_url": {"url": data_url(each)}} for each in images]
        turn = {"role": "user", "content": [*parts, {"type": "text", "text": task.question}]}
        body = {"messages": [turn], "max_tokens": TOKENS, "ignore_eos": True, "temperature": 0}
        usage = (
            self._client.post("/v1/chat/completions", json=body).raise_for_status().json()["usage"]
        )
        assert usage["completion_tokens"] == TOKENS
        cached = (usage["prompt_tokens_details"] or {}).get("cached_tokens") or 0
        return (usage["prompt_tokens"] - cached) // self._model.tile_tokens


@contextmanager
def llama_cpp(program: Path, weights: Path, projector: Path, model: Model) -> Iterator[Loop]:
    threads = str(len(os.sched_getaffinity(0)))
    flags = ["--model", weights, "--mmproj", projector, "--threads", threads, "--ctx-size", "4096"]
    with _serving([program, *flags, "--parallel", "1"], {}) as client:
        yield Loop(client, model)


@contextmanager
def vllm_serve(model: Model, *, on_cpu: bool) -> Iterator[Loop]:
    command = [Path(sys.executable).with_name("vllm"), "serve", model.folder]
    command += ["--max-model-len", "4096", "--enable-prompt-tokens-details"]
    command += ["--limit-mm-per-prompt", '{"image": 2}']
    command += ["--mm-processor-kwargs", json.dumps(model.family.processor_options("low"))]
    variables = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": "127.0.0.1"}
    if on_cpu:
        command, variables = command + _CPU_FLAGS, variables | _CPU_SHIM
    with _serving(command, variables) as client:
        yield Loop(client, model)


def has_vllm(*, on_cpu: bool) -> bool:
    return bool(find_spec("vllm") and (not on_cpu or find_spec("vllm_torch_cpu")))


@contextmanager
def _serving(command: list[str | Path], variables: dict[str, str]) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.NamedTemporaryFile("w+") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
        subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            while not _is_up(client):
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.5)
            yield client
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _is_up(client: httpx.Client) -> bool:
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False
