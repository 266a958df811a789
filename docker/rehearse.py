"""Run Dockerfiles' own install, start and health commands, with a folder for the container.

A new virtual environment stands in for the base image. What needs root is left out.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from base64 import b64encode
from pathlib import Path

from docker.utils.build import exclude_paths
from dockerfile_parse import DockerfileParser

CHECKOUT = Path(__file__).resolve().parents[1]
KEY = "rehearsal"
START_SECONDS = 600

# How this machine reaches package indexes and the model hub.
_PASSED_ON = re.compile(r"(UV|PIP|SSL|HF_HUB)_.*|HF_ENDPOINT|.*_(PROXY|CA_BUNDLE)|OMP_.*", re.I)
_IN_CONTAINER = re.compile(r"(?<![\w/])/(?=(src|models|data)\b)")
# With these, the packages are those that the tests have left in uv's cache.
_BUILD_ARGS = {"TORCH_BACKEND": "", "UV_COMPILE_BYTECODE": "0", "UV_NO_CACHE": "0"}


class Rehearsal:
    def __init__(self, dockerfile: Path, root: Path) -> None:
        with dockerfile.open("rb") as file:
            parsed = DockerfileParser(fileobj=file)
            self._steps = [(step["instruction"], step["value"]) for step in parsed.structure]
            self._base, self._args, variables = parsed.baseimage, parsed.args, parsed.envs
        self._root = root
        self._environment = {
            **{name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)},
            **{name: self._moved(value) for name, value in variables.items()},
            "PATH": os.pathsep.join((str(root / "python" / "bin"), os.defpath)),
            "HOME": str(root),
            "HF_HUB_CACHE": str(_hub_cache()),
            "VISCOT_API_KEY": KEY,
            "VISCOT_HOST": "127.0.0.1",
            "VISCOT_PORT": str(_free_port()),
        }

    def build(self) -> None:
        if self._last("USER").partition(":")[0] in ("0", "root"):
            sys.exit("The image runs as root.")
        self._stand_in_for_base()
        self._copy_context()
        cache = subprocess.check_output(["uv", "cache", "dir"], text=True).strip()
        environment = self._environment | self._args | _BUILD_ARGS | {"UV_CACHE_DIR": cache}
        [install] = [step for name, step in self._steps if name == "RUN" and "/src" in step]
        command = self._moved(re.sub(r"^--mount=\S+\s+", "", install))
        subprocess.run(command, shell=True, check=True, env=environment)
        shutil.rmtree(self._root / "src")  # it is only mounted

    def run(self) -> str:
        """The answer to one question, once the health check passes."""
        for volume in json.loads(self._last("VOLUME")):
            Path(self._moved(volume)).mkdir()
        start = json.loads(self._last("ENTRYPOINT")) + json.loads(self._last("CMD"))
        health = json.loads(self._last("HEALTHCHECK").partition("CMD")[2])
        folder, deadline = self._moved(self._last("WORKDIR")), time.monotonic() + START_SECONDS
        with subprocess.Popen(start, env=self._environment, cwd=folder) as server:
            try:
                while subprocess.call(health, env=self._environment, stderr=subprocess.DEVNULL):
                    if server.poll() is not None or time.monotonic() > deadline:
                        sys.exit("The server did not become healthy.")
                    time.sleep(3)
                return self._ask()
            finally:
                server.terminate()

    def _stand_in_for_base(self) -> None:
        python = self._root / "python"
        subprocess.run([sys.executable, "-m", "venv", python], check=True)
        if self._base.startswith("vllm/"):
            vllm = f"vllm=={self._base.partition(':v')[2]}"
            subprocess.run(["uv", "pip", "install", "-q", "-p", python, "uv", vllm], check=True)

    def _copy_context(self) -> None:
        lines = (CHECKOUT / ".dockerignore").read_text().splitlines()
        patterns = [line for line in lines if line and not line.startswith("#")]
        for name in exclude_paths(str(CHECKOUT), patterns):
            if (CHECKOUT / name).is_file():
                (copy := self._root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, copy)

    def _ask(self) -> str:
        image = b64encode((CHECKOUT / "examples" / "notice.png").read_bytes()).decode()
        body = {"image": f"data:image/png;base64,{image}", "question": "What is this about?"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self._environment['VISCOT_PORT']}/v1/answer",
            json.dumps(body | {"max_tokens": 8}).encode(),
            {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"},
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=START_SECONDS) as reply:
            return json.load(reply)["guess"] or sys.exit("The model said nothing.")

    def _last(self, instruction: str) -> str:
        return dict(self._steps)[instruction]

    def _moved(self, text: str) -> str:
        return _IN_CONTAINER.sub(f"{self._root}/", text)


def _hub_cache() -> Path:
    """The machine's own, so that the model is not downloaded again."""
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
    return Path(os.environ.get("HF_HUB_CACHE", home / "hub"))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


if __name__ == "__main__":
    for dockerfile in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as root:
            rehearsal = Rehearsal(dockerfile, Path(root))
            rehearsal.build()
            print(f"{dockerfile}: healthy, and answered {rehearsal.run()!r}", flush=True)
