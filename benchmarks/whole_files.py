"""What it costs to search a whole PDF for the page that answers.

    python benchmarks/whole_files.py

A real server with the default models answers about PDFs of full pages, which are drawn here. It has
seen no file or page before, so each time includes the index. Linux only.
"""

import random
import sys
import textwrap
import time
from pathlib import Path
from statistics import median

import click
import httpx
from measured import Server, server

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.pdfs import pdf, stream

FONT = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
LINES, WIDTH = 40, 90
WHO = "board", "site manager", "supplier", "auditor", "night shift", "council", "tenant"
DID = "reviewed", "approved", "postponed", "inspected", "replaced", "questioned", "recorded"
WHAT = "access code", "boiler", "locker room", "delivery schedule", "roof", "budget", "fire doors"
WHERE = "north wing", "gatehouse", "warehouse", "archive", "canteen", "workshop", "car park"
QUESTION, FACT = "What is the code of the key safe?", "The code of the key safe is {}."


def lines_of(seed: str) -> list[str]:
    """Minutes of about 3,500 characters, which share words with the question."""
    pick = random.Random(seed)
    prose = " ".join(
        f"The {pick.choice(WHO)} {pick.choice(DID)} the {pick.choice(WHAT)} of the "
        f"{pick.choice(WHERE)} in week {pick.randint(1, 52)}."
        for _ in range(2 * LINES)
    )
    return textwrap.wrap(prose, WIDTH)[:LINES]


def page(seed: str, fact: str = "") -> str:
    lines = lines_of(seed)
    return written([*lines[: LINES // 2], fact, *lines[LINES // 2 :]])


def written(lines: list[str]) -> str:
    return stream("BT /F 11 Tf 16 TL 72 740 Td " + " ".join(f"({e}) '" for e in lines) + " ET")


def drawn(pages: int, seed: int) -> tuple[bytes, int, str]:
    """A file, the page that answers, and the answer."""
    number, code = 1 + pages * 2 // 3, str(random.Random(seed).randint(1000, 9999))
    contents = [page(f"{seed} {n}", FACT.format(code) * (n == number)) for n in range(1, pages + 1)]
    entries = [f"/Contents {3 + index} 0 R /MediaBox [0 0 612 792]" for index in range(pages)]
    return pdf(entries, *contents, resources=FONT), number, code


def measure(running: Server, client: httpx.Client, pages: int, seed: int) -> list[float]:
    """Seconds on the clock and of the CPU, the peak in MB, and 1 for a right answer and page."""
    data, number, code = drawn(pages, seed)
    file = client.post("/v1/files", files={"file": ("minutes.pdf", data)}).raise_for_status()
    running.forget_peak()
    cpu, started = running.cpu_seconds(), time.monotonic()
    request = {"image": file.json()["id"], "question": QUESTION}
    reply = client.post("/v1/answer", json=request).raise_for_status().json()
    seconds = time.monotonic() - started, running.cpu_seconds() - cpu
    is_right = code in reply["answer"] and reply["page"] == number
    return [*seconds, running.megabytes(peak=True), is_right]


@click.command(help=__doc__)
@click.option("--pages", "lengths", type=int, multiple=True, default=[1, 100, 1000])
@click.option("--files", type=int, default=3, help="Of each length. Times are their medians.")
def main(lengths: list[int], files: int) -> None:
    with (
        server(real=True) as running,
        httpx.Client(base_url=running.url, trust_env=False, timeout=None) as client,
    ):
        measure(running, client, 10, seed=0)  # loads every model
        rounds = [  # in turns, so that what the server keeps weighs on all lengths alike
            [measure(running, client, pages, seed=10_000 * turn + pages) for pages in lengths]
            for turn in range(1, files + 1)
        ]
    click.echo("| Pages | Seconds | Against the first row | CPU seconds | Peak, MB | Right |")
    click.echo("|---|---|---|---|---|---|")
    first = median(each[0][0] for each in rounds)
    for pages, runs in zip(lengths, zip(*rounds, strict=True), strict=True):
        clock, cpu, peak, right = zip(*runs, strict=True)
        click.echo(
            f"| {pages:,} | {median(clock):.1f} | {median(clock) / first:.2f} | {median(cpu):.1f} "
            f"| {max(peak):.0f} | {sum(right)} of {files} |"
        )


if __name__ == "__main__":
    main()
