"""Many callers at once: whose answers they get, the server's memory, and how /health fares.

    python benchmarks/load.py           # 64 callers, 5,000 requests, a scripted engine
    python benchmarks/load.py --real    # 8 callers, 24 requests, the real model

The first run is within the server's limit of requests, and the second is past it. Every image
holds a number of its own. The command fails on a crossed answer, a time-out or an error.
"""

import asyncio
import base64
import io
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import click
import httpx
import numpy as np
from measured import Server, server
from PIL import Image, ImageDraw, ImageFont

TIMEOUT = 600  # seconds


@dataclass
class Case:
    body: dict[str, str]
    answer: str


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    answered_ms: list[float] = field(default_factory=list)
    refused_ms: list[float] = field(default_factory=list)
    health_ms: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)  # after each request


def drawn(number: int) -> Case:
    image = Image.new("RGB", (640, 480), "white")
    font = ImageFont.load_default(120)
    ImageDraw.Draw(image).text((320, 240), str(number), "black", font, anchor="mm")
    image.save(file := io.BytesIO(), "JPEG")
    url = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return Case({"image": url, "question": "What number is written?"}, str(number))


async def ask(client: httpx.AsyncClient, case: Case, stream: bool) -> str | None:
    """The answer, or None for a 429 that says when to come back."""
    response = await client.post("/v1/answer", json=case.body | {"stream": stream})
    if response.status_code == 429 and "retry-after" in response.headers:
        return None
    text = response.raise_for_status().text
    return json.loads(text.rpartition("data: ")[2] if stream else text)["answer"]


def caller(running: Server) -> httpx.AsyncClient:
    return httpx.AsyncClient(base_url=running.url, timeout=TIMEOUT, trust_env=False, verify=False)


async def learn_answers(running: Server, cases: list[Case]) -> None:
    """The scripted engine can't read. Its right answer is the one that it gives a lone caller."""
    async with caller(running) as client:
        for case in cases:
            case.answer = await ask(client, case, stream=False) or ""
    assert len({case.answer for case in cases}) == len(cases)


async def load(running: Server, cases: list[Case], callers: int, requests: int) -> Tally:
    tally, turns = Tally(), iter(range(requests))

    def verdict(case: Case, answer: str) -> str:
        if any(other.answer in answer for other in cases if other is not case):
            return "crossed"
        return "right" if case.answer in answer else "misread"

    async def call(client: httpx.AsyncClient) -> None:
        for turn in turns:
            case, started = cases[turn % len(cases)], time.perf_counter()
            try:
                answer = await ask(client, case, stream=turn % 2 == 1)
            except (httpx.HTTPError, KeyError) as error:
                click.echo(f"  request {turn}: {error!r}", err=True)
                timed_out = isinstance(error, httpx.TimeoutException)
                tally.outcomes["timed out" if timed_out else "failed"] += 1
                continue
            times = tally.refused_ms if answer is None else tally.answered_ms
            times.append((time.perf_counter() - started) * 1000)
            tally.outcomes["429" if answer is None else verdict(case, answer)] += 1
            tally.megabytes.append(running.megabytes())
            if answer is None:
                await asyncio.sleep(2)  # as Retry-After asks
        await client.aclose()

    clients = [caller(running) for _ in range(callers)]
    with probing(running, tally.health_ms):
        await asyncio.gather(*map(call, clients))
    return tally


@contextmanager
def probing(running: Server, times: list[float]) -> Iterator[None]:
    """On a thread, so that /health is not timed through the callers' own event loop."""
    over = threading.Event()

    def probe() -> None:
        with httpx.Client(base_url=running.url, timeout=TIMEOUT, trust_env=False) as client:
            while not over.wait(0.05):
                times.append(client.get("/health").elapsed.total_seconds() * 1000)

    (thread := threading.Thread(target=probe)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def report(tally: Tally, seconds: float, cpu_seconds: float) -> None:
    outcomes = ("right", "misread", "crossed", "429", "timed out", "failed")
    click.echo("  " + ", ".join(f"{name}: {tally.outcomes[name]:,}" for name in outcomes))
    click.echo(f"  {seconds:.0f} s, of which the server had the CPU for {cpu_seconds:.0f}")
    waits = {"answers": tally.answered_ms, "429s": tally.refused_ms, "/health": tally.health_ms}
    for name, times in waits.items():
        if times:
            median, worst = np.percentile(times, [50, 99])
            click.echo(f"  {name}: median {median:,.0f} ms, 99th percentile {worst:,.0f} ms")
    fifths = [f"{part.max():,.0f}" for part in np.array_split(tally.megabytes, 5) if part.size]
    click.echo(f"  most memory in each fifth of the run: {', '.join(fifths)} MB")


@click.command(help=__doc__)
@click.option("--real", is_flag=True, help="The real model, in place of a scripted engine.")
@click.option("--callers", type=click.IntRange(2))
@click.option("--requests", type=click.IntRange(1))
@click.option("--pass-seconds", default=0.25, help="What the scripted engine takes for a pass.")
def main(real: bool, callers: int | None, requests: int | None, pass_seconds: float) -> None:
    callers, requests = callers or (8 if real else 64), requests or (24 if real else 5000)
    numbers = random.Random(0).sample(range(1000, 10_000), requests if real else 2 * callers)
    cases, faults = [drawn(number) for number in numbers], 0
    if not real:
        with server(real=False, pass_seconds=0) as running:
            asyncio.run(learn_answers(running, cases))
    for limit, count in (
        (2 * callers, requests),
        (max(callers // 4, 1), max(requests // 5, callers)),
    ):
        click.echo(f"{callers} callers, {count:,} requests, --max-requests {limit}")
        with server("--max-requests", str(limit), real=real, pass_seconds=pass_seconds) as running:
            started, cpu = time.monotonic(), running.cpu_seconds()
            tally = asyncio.run(load(running, cases, callers, count))
            report(tally, time.monotonic() - started, running.cpu_seconds() - cpu)
        faults += sum(tally.outcomes[name] for name in ("crossed", "timed out", "failed"))
        faults += 0 if real else tally.outcomes["misread"]
    if faults:
        raise click.ClickException(f"{faults:,} requests went wrong.")


if __name__ == "__main__":
    main()
