"""What a page costs in an answer job, from a short file to a long one.

    python benchmarks/long_files.py --pages 50 --pages 2000

A real server runs the job, with an engine that answers at once. Linux only.
"""

import io
import struct
import tempfile
import time
import zlib
from pathlib import Path

import click
import httpx
import numpy as np
import pypdfium2
from measured import Server, server
from PIL import Image

SIZE = 850, 1100  # a letter page at 100 dpi
LEAST_PAGES = 200  # a shorter file is asked again, so that one slow moment counts for little


def scan(seed: int) -> Image.Image:
    """Specks on white, which compress about as well as print."""
    specks = np.random.default_rng(seed).random((SIZE[1] // 5, SIZE[0] // 5)) > 0.1
    return Image.fromarray(specks).convert("L").resize(SIZE, Image.Resampling.NEAREST)


def write_pdf(path: Path, pages: int) -> None:
    with pypdfium2.PdfDocument.new() as whole:
        for page in range(pages):
            scan(page).save(one := io.BytesIO(), "PDF", resolution=200, quality=30)
            with pypdfium2.PdfDocument(one.getvalue()) as part:
                whole.import_pages(part)
        whole.save(path)


def write_tiff(path: Path, pages: int) -> None:
    """By hand, since Pillow reads every frame so far to add one."""
    width, height = SIZE
    with path.open("wb") as file:
        file.write(b"II*\0" + struct.pack("<I", 8))
        for page in range(pages):
            strip = zlib.compress(scan(page).tobytes(), 1)
            strip += b"\0" * (len(strip) % 2)  # a frame starts on an even byte
            start = file.tell() + 2 + 7 * 12 + 4  # after the count, the tags and the link
            tags = {256: width, 257: height, 258: 8, 259: 8, 262: 1, 273: start, 279: len(strip)}
            entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in tags)
            following = start + len(strip) if page + 1 < pages else 0
            file.write(struct.pack("<H", 7) + entries + struct.pack("<I", following) + strip)


WRITERS = {"pdf": write_pdf, "tiff": write_tiff}


def run_job(client: httpx.Client, path: Path, pages: int) -> None:
    request = {"kind": "answer", "data": str(path), "questions": ["Total?"], "locator": "none"}
    job_id = client.post("/v1/jobs", json=request).raise_for_status().json()["id"]
    client.get(f"/v1/jobs/{job_id}/events")  # ends with the job
    job = client.get(f"/v1/jobs/{job_id}").json()
    if job["status"] != "succeeded" or (job["result"]["rows"], job["result"]["errors"]) != (
        pages,
        0,
    ):
        raise click.ClickException(f"The job did not answer every page: {job}")


def measure(running: Server, client: httpx.Client, path: Path, pages: int) -> str:
    copies = [path.with_stem(f"{path.stem}-{n}") for n in range(max(1, LEAST_PAGES // pages))]
    for copy in copies:
        copy.write_bytes(path.read_bytes())
    running.forget_peak()
    cpu, started = running.cpu_seconds(), time.monotonic()
    for copy in copies:
        run_job(client, copy, pages)
    seconds = running.cpu_seconds() - cpu, time.monotonic() - started
    cpu_ms, wall_ms = (1000 * each / (pages * len(copies)) for each in seconds)
    return (
        f"| {path.suffix[1:].upper()} | {pages:,} | {path.stat().st_size / 2**20:.0f} "
        f"| {cpu_ms:.1f} | {wall_ms:.1f} | {running.megabytes(peak=True):.0f} |"
    )


@click.command()
@click.option("--pages", "lengths", type=int, multiple=True, default=[50, 2000])
@click.option("--format", "formats", type=click.Choice(list(WRITERS)), multiple=True)
def main(lengths: list[int], formats: list[str]) -> None:
    click.echo("| Format | Pages | File, MB | CPU, ms a page | Clock, ms a page | Peak, MB |")
    click.echo("|---|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as data,
        server("--data-root", data, real=False, pass_seconds=0) as running,
        httpx.Client(base_url=running.url, trust_env=False, timeout=None) as client,
    ):
        for format in formats or WRITERS:
            WRITERS[format](warm_up := Path(data, f"warm-up.{format}"), 10)
            run_job(client, warm_up, 10)
            for pages in lengths:
                WRITERS[format](path := Path(data, f"{pages}.{format}"), pages)
                click.echo(measure(running, client, path, pages))


if __name__ == "__main__":
    main()
