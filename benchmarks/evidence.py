"""Evidence's figures over the folders that `viscot bench --arm auto` wrote.

    python benchmarks/evidence.py receipts=DATA/sroie photos=DATA/textvqa absent=DATA --plot p.png

Each argument is such a folder, and where its images are. Data sets' boxes are too loose to judge a
tight one by, so each first evidence box is cut out and read again, alone. The plot needs
matplotlib.
"""

import asyncio
import json
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np
from matplotlib.figure import Figure
from PIL import ImageOps
from rapidfuzz import fuzz

from viscot.models.ocr import PaddleOcr
from viscot.pipelines.boxes import Box
from viscot.pipelines.evaluation.reliability import calibration_error, reliability
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.pages.words import tokens_of

Row = dict[str, Any]  # a trial, with its `auto` outcome's fields


def is_right(row: Row) -> bool:
    return row["status"] == "not_found" if row["is_absent"] else bool(row["exact"])


async def is_on_its_words(row: Row, ocr: PaddleOcr) -> bool:
    """It holds words of the true answer and no others, and they fill a third of it."""
    if not row["evidence"] or row["evidence"][0]["text"] is None:
        return False
    box, page = Box(*row["evidence"][0]["box"]), row["evidence"][0]["page"]
    crop = read_page(row["root"] / row["image"], page).image.crop(box.pixels())
    lines = await ocr.read(ImageOps.expand(crop, 3 * crop.height, crop.getpixel((0, 0))))
    read, truth = (
        "".join(tokens_of(t)) for t in (" ".join(e.text for e in lines), row["answers"][0])
    )
    if not read or len(read) > 1.25 * len(truth) or fuzz.partial_ratio(read, truth) < 70:
        return False
    return box.area <= 3 * Box.union(Box(*w.edges) for line in lines for w in line.words).area


def share(marks: list[bool]) -> str:
    return f"{fmean(marks):.2f} ({sum(marks)} of {len(marks)})" if marks else "–"


def line(name: str, rows: list[Row]) -> str:
    answerable = [row for row in rows if not row["is_absent"]]
    scores = [
        f"{fmean(r[s] for r in answerable):.2f}" if answerable else "–"
        for s in ("exact", "contains", "anls")
    ]
    verified = [is_right(row) for row in answerable if row["status"] == "verified"]
    statuses = [
        share([row["status"] == each for row in rows]) for each in ("verified", "not_found")
    ]
    return " | ".join(["", name, *scores, statuses[0], share(verified), statuses[1], ""]).strip()


def plot(rows: list[Row], file: Path) -> None:
    """Unlike a report's, it counts the replies to absent questions too."""
    said = np.array([row["confidence"] for row in rows])
    bins = reliability(said, np.array([float(is_right(row)) for row in rows]))
    click.echo(f"Calibration error over all {len(rows)} replies: {calibration_error(bins):.3f}")
    points = np.array([(each.confidence, each.right, each.n) for each in bins])
    axes = Figure(figsize=(4, 4), layout="constrained").subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(points[:, 0], points[:, 1], "o-")
    for x, y, count in points:
        axes.annotate(f"{count:.0f}", (x, y), xytext=(6, -12), textcoords="offset points")
    axes.set(xlabel="Confidence", ylabel="Share of replies that are right")
    axes.figure.savefig(file, dpi=100)


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True)
@click.option("--plot", "file", type=click.Path(path_type=Path), default="reliability.png")
def main(folders: tuple[str, ...], file: Path) -> None:
    sets: dict[str, list[Row]] = {}
    for folder, root in (map(Path, each.split("=")) for each in folders):
        trials = map(json.loads, (folder / "questions.jsonl").read_text().splitlines())
        sets[folder.name] = [each | each["arms"]["auto"] | {"root": root} for each in trials]
    rows = [row for own in sets.values() for row in own]
    click.echo(
        "| Questions | Exact | Contains | ANLS | `verified` | Of those, right | `not_found` |"
    )
    for name, own in (*sets.items(), ("answerable", [r for r in rows if not r["is_absent"]])):
        click.echo(line(name, own))
    ocr, right = PaddleOcr(), [row for row in rows if row["exact"] and not row["is_absent"]]
    marks = [asyncio.run(is_on_its_words(row, ocr)) for row in right]
    click.echo(f"Right answers whose first box is on their words: {share(marks)}")
    plot(rows, file)


if __name__ == "__main__":
    main()
