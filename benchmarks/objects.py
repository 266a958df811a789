"""How often /v1/locate boxes a named thing, and says of an absent one that it is not there.

    python benchmarks/objects.py objects/dev.jsonl

Each row has an `image` beside the file, an `expression`, and a `box` that is null for an absent
thing. The server is a real one with default settings, which VISCOT_* variables change.
"""

import base64
import json
import statistics
import time
from pathlib import Path

import click
import httpx
from measured import server

from viscot.pipelines.boxes import Box

HIT = 0.5  # IoU


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--locator", default="auto", show_default=True)
@click.option("--scripted", is_flag=True, help="Load no answering model: `detect` needs none.")
def main(file: Path, locator: str, scripted: bool) -> None:
    rows = [json.loads(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
    boxed, refused, seconds = [], [], []
    with (
        server(real=not scripted) as running,
        httpx.Client(base_url=running.url, timeout=600, trust_env=False) as client,
    ):
        for row in rows:
            image = base64.b64encode((file.parent / row["image"]).read_bytes()).decode()
            body = {"image": f"data:image/jpeg;base64,{image}", "expression": row["expression"]}
            start = time.perf_counter()
            reply = client.post("/v1/locate", json=body | {"locator": locator})
            seconds.append(time.perf_counter() - start)
            if reply.is_error:
                raise click.ClickException(f"{row['image']}: {reply.text}")
            box = reply.json()["box"]
            if row["box"]:
                boxed.append(box is not None and Box(*box).iou(Box(*row["box"])) >= HIT)
            else:
                refused.append(box is None)
    click.echo("| Things | Right | Share |\n|---|---|---|")
    for name, marks in (f"Present, boxed at IoU {HIT}", boxed), ("Absent, with no box", refused):
        if marks:
            click.echo(f"| {name} | {sum(marks)} of {len(marks)} | {statistics.mean(marks):.0%} |")
    click.echo(f"\nThe median request took {statistics.median(seconds):.2f} s.")


if __name__ == "__main__":
    main()
