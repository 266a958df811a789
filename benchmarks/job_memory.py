"""A server's peak memory over a whole job: upload, unpacking, every item, and the results.

    python benchmarks/job_memory.py --rows 1000 --rows 10000

Each size gets a new server, with the tests' scripted engine in place of a model. Linux only.
"""

import json
import re
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.jobs import job_of, server_process
from support.pictures import encoded, noise

WIDTH, HEIGHT = 640, 480
REQUESTS = {
    "answer": {"questions": ["What is the total?"]},
    "benchmark": {"locators": ["generate"]},
}


def write_data(archive: Path, rows: int) -> None:
    """A file for each row, and a question about each."""
    pictures = [encoded(noise(WIDTH, HEIGHT, seed), "JPEG") for seed in range(100)]
    question = {"question": "What is the total?", "answer": "9.00", "bboxs": [[320, 240, 380, 270]]}
    with zipfile.ZipFile(archive, "w") as zipped:
        for row in range(rows):
            zipped.writestr(f"{row}.jpg", pictures[row % len(pictures)])
        lines = (json.dumps(question | {"image": f"{row}.jpg"}) for row in range(rows))
        zipped.writestr("questions.jsonl", "\n".join(lines))


def peak_mb(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1024


def measure(kind: str, rows: int, scratch: Path) -> str:
    write_data(archive := scratch / "data.zip", rows)
    with server_process(scratch / "server") as (server, client), archive.open("rb") as content:
        idle, started = peak_mb(server.pid), time.monotonic()
        data = client.post("/v1/files", files={"file": content}).json()["id"]
        request = {"kind": kind, "data": data} | REQUESTS[kind]
        job_id = client.post("/v1/jobs", json=request).raise_for_status().json()["id"]
        client.get(f"/v1/jobs/{job_id}/events")  # ends with the job
        job = job_of(client, job_id)
        if job["status"] != "succeeded":
            raise click.ClickException(job["error"]["message"])
        for file in job["files"]:
            client.get(f"/v1/files/{file['id']}/content").raise_for_status()
        seconds, decoded = time.monotonic() - started, rows * WIDTH * HEIGHT * 3 / 2**20
        figures = rows, decoded, idle, peak_mb(server.pid), seconds
    return f"| `{kind}` | " + " | ".join(f"{figure:,.0f}" for figure in figures) + " |"


@click.command()
@click.option("--rows", "sizes", type=int, multiple=True, default=[1000, 10_000])
@click.option("--kind", type=click.Choice(list(REQUESTS)), default="answer")
def main(sizes: list[int], kind: str) -> None:
    click.echo("| Kind | Rows | Images decoded, MB | Idle, MB | Peak, MB | Seconds |")
    click.echo("|---|---|---|---|---|---|")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            click.echo(measure(kind, rows, Path(scratch)))


if __name__ == "__main__":
    main()
