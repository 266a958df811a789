"""Data, engines and servers for the tests of jobs."""

import asyncio
import hashlib
import io
import json
import math
import os
import re
import subprocess
import sys
import zipfile
from collections import deque
from contextlib import aclosing, contextmanager
from pathlib import Path

import httpx

from support.pictures import encoded, noise
from support.scripted import BOX, ScriptedEngine
from support.serving import wait_until


def reading(call):
    """A script whose answer depends on the pixels and the question, and on nothing else."""
    if "bounding box" in call.text:
        return BOX
    seen = call.pictures[0].image.resize((16, 12)).tobytes() + call.messages[0].text.encode()
    return hashlib.sha256(seen).hexdigest()[:12]


class GatedEngine(ScriptedEngine):
    """Gives `allowed` answers, and then waits for a test to allow more. It keeps no images."""

    def __init__(self, allowed=math.inf, log=None, script=reading):
        super().__init__(script)
        self.allowed, self.log, self.answers, self.waiting = allowed, log, 0, 0
        self.calls = deque(maxlen=0)

    async def generate(self, messages, decoding):
        if not any(aside in messages[-1].text for aside in ("bounding box", "Text on the page")):
            self.waiting += 1
            try:
                while self.answers >= self.allowed:
                    await asyncio.sleep(0.01)
            finally:
                self.waiting -= 1
            self.answers += 1
            if self.log:
                with self.log.open("a") as log:
                    log.write("answer\n")
        async with aclosing(super().generate(messages, decoding)) as outputs:
            async for output in outputs:
                yield output


def scans(folder, count, start=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(start, start + count):
        noise(160, 120, seed=number).save(folder / f"scan{number}.png")
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(client, name, content):
    return client.post("/v1/files", files={"file": (name, content)}).raise_for_status().json()["id"]


def upload_scans(client, count):
    files = {f"scan{n}.png": encoded(noise(160, 120, seed=n)) for n in range(1, count + 1)}
    return upload(client, "scans.zip", zipped(files))


def post_job(client, data, headers=None, **fields):
    body = {"kind": "answer", "data": str(data), "questions": ["Total?"]} | fields
    return client.post("/v1/jobs", json=body, headers=headers)


def submit(client, data, **fields):
    response = post_job(client, data, **fields)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def job_of(client, job_id):
    return client.get(f"/v1/jobs/{job_id}").raise_for_status().json()


def ended(client, job_id):
    wait_until(lambda: job_of(client, job_id)["status"] not in ("queued", "running"))
    return job_of(client, job_id)


def wait_for_items(client, job_id, count):
    wait_until(lambda: job_of(client, job_id)["progress"]["done"] == count)


def content(client, job, filename):
    assert job["status"] == "succeeded", job["error"]
    [file] = [file for file in job["files"] if file["filename"] == filename]
    return client.get(f"/v1/files/{file['id']}/content").raise_for_status().content


def rows_of(client, job):
    return [json.loads(line) for line in content(client, job, "answers.jsonl").splitlines()]


@contextmanager
def command_process(*arguments, output, **variables):
    """`viscot` with a scripted engine. Leaving the block is `kill -9`."""
    variables = {name: str(value) for name, value in variables.items()}
    environment = os.environ | variables | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "support.scripted_command", *map(str, arguments)]
    with (
        output.open("w") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def server_process(data_dir, *flags, **variables):
    """Yields the process and a client of it."""
    output = data_dir.with_suffix(".log")
    flags = ("serve", "--port", 0, "--data-dir", data_dir, *flags)
    with command_process(*flags, output=output, **variables) as process:
        url = wait_until(lambda: re.search(r"http://[\d.:]+(?= )", output.read_text()), 120)[0]
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
            yield process, client
