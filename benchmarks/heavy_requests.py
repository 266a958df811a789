"""Whether one heavy request harms the rest: /health's slowest reply, and the server's memory.

    python benchmarks/heavy_requests.py           # a scripted engine that takes 2 s a pass
    python benchmarks/heavy_requests.py --real    # the real model, with its grammars and tokenizer

The server is killed if it grows by more than 2 GB.
"""

import base64
import http.client
import json
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import click
import httpx
from large_images import jpeg
from measured import Server, server

CAP_MB = 2048
CHAT, ANSWER = "/v1/chat/completions", "/v1/answer"


def chat(content: object, schema: object = None) -> bytes:
    form = schema and {"type": "json_schema", "json_schema": {"schema": schema}}
    messages = [{"role": "user", "content": content}]
    return json.dumps({"messages": messages, "max_tokens": 3, "response_format": form}).encode()


def photo(padding_mb: int) -> bytes:
    """A decoder ignores what follows a JPEG's end."""
    content = base64.b64encode(jpeg(0.1, False) + bytes(padding_mb << 20)).decode()
    fields = {"image": f"data:image/jpeg;base64,{content}", "question": "Total?", "max_tokens": 3}
    return json.dumps(fields).encode()


def requests() -> Iterator[tuple[str, str, bytes, int]]:
    """A name, the path, the body, and how many callers send it at once."""
    array = {"type": "array", "items": {"type": "string"}}
    yield "`maxItems` 2,147,483,647", CHAT, chat("Hi", array | {"maxItems": 2**31 - 1}), 1
    yield "`maxItems` 32,768", CHAT, chat("Hi", array | {"maxItems": 32_768}), 8
    yield "A schema 253 deep", CHAT, chat("Hi", json.loads('{"a":' * 253 + "0" + "}" * 253)), 1
    yield "400,000 invalid items", CHAT, chat([0] * 400_000), 1
    yield "49,000 invalid items", CHAT, chat([0] * 49_000), 4
    yield "49,000 unknown fields", ANSWER, json.dumps(dict.fromkeys(range(49_000))).encode(), 4
    yield "180 MB of empty objects", CHAT, b"[" + b"{}," * (60 << 20) + b"{}]", 1
    yield "4 million characters of text", CHAT, chat("a b " * 1_000_000), 4
    yield "180 MB of text", CHAT, chat("a b\n" * (36 << 20)), 1
    escaped = {"image": "data:image/png;base64," + "%2B" * (50 << 20), "question": "Total?"}
    yield "150 MB of percent escapes", ANSWER, json.dumps(escaped).encode(), 1
    yield "A body of 20 MB", ANSWER, photo(15), 100
    yield "A body of 190 MB", ANSWER, photo(142), 16


def post(url: str, path: str, body: bytes) -> int:
    """httpx would copy the body for each caller."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        return connection.getresponse().status


def with_database_locked(running: Server) -> int:
    """A job's run and its followers wait while another process holds the database."""
    with httpx.Client(base_url=running.url, timeout=60, trust_env=False) as client:
        data = client.post("/v1/files", files={"file": ("a.jpg", jpeg(0.3, False))}).json()["id"]
        job = {"kind": "answer", "data": data, "questions": ["Total?"], "max_tokens": 3}
        *_, last = (client.post("/v1/jobs", json=job).json()["id"] for _ in range(2))
        with closing(sqlite3.connect(Path(running.data_dir, "jobs.sqlite"))) as database:
            database.execute("BEGIN EXCLUSIVE")
            time.sleep(8)
        return client.get(f"/v1/jobs/{last}/events").status_code


def watch(running: Server, idle: float, name: str, send: Callable[[], int], callers: int) -> None:
    running.forget_peak()
    slowest, pool = 0.0, ThreadPoolExecutor(callers)
    anew = {"Connection": "close"}  # as a probe connects, behind the callers
    with httpx.Client(headers=anew, timeout=300, trust_env=False) as client:
        calls = [pool.submit(send) for _ in range(callers)]
        while True:
            slowest = max(slowest, client.get(f"{running.url}/health").elapsed.total_seconds())
            if (grown := running.megabytes(peak=True) - idle) > CAP_MB:
                sys.exit(f"{name}: the server grew by {grown:,.0f} MB.")
            if all(call.done() for call in calls):
                break
            time.sleep(0.01)
    statuses = ", ".join(map(str, sorted({call.result() for call in calls})))
    click.echo(f"| {name} | {callers} | {statuses} | {slowest * 1000:,.0f} | {grown:,.0f} |")


@click.command(help=__doc__)
@click.option("--real", is_flag=True, help="The real model, in place of a scripted engine.")
def main(real: bool) -> None:
    click.echo("| Request | Callers | Status | Slowest `/health`, ms | Peak over idle, MB |")
    click.echo("|---|---|---|---|---|")
    with server(real=real, pass_seconds=2) as running:
        post(running.url, ANSWER, photo(0))  # the first request pays for imports
        idle = running.megabytes()
        for name, path, body, callers in requests():
            watch(running, idle, name, partial(post, running.url, path, body), callers)
        locked = partial(with_database_locked, running)
        watch(running, idle, "A job, while its database is locked for 8 s", locked, 1)


if __name__ == "__main__":
    main()
