"""The default against tiling, over several runs of `viscot bench`: ratios, intervals and a plot.

    python benchmarks/against_tiling.py receipts-bench photos-bench --plot accuracy.png

Each folder holds a run's questions.jsonl. Runs on the same questions are joined, so an arm may come
from a server of its own. Each arm is set against `tiled`. The plot needs matplotlib.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
OURS, TILED = "auto", "tiled"

Sums = dict[str, NDArray[np.float64]]  # by arm: [images, 4], as in `sums_of`


def sums_of(folders: Sequence[Path]) -> Sums:
    """For each image: its questions, their ANLS, their seconds, and the first one's seconds."""
    by_arm = defaultdict(lambda: defaultdict(dict))
    for folder in folders:
        for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines():
            trial = json.loads(line)
            for arm, outcome in trial["arms"].items():
                known = by_arm[arm][trial["image"], trial["page"], *trial["size"]]
                if trial["id"] in known or outcome["anls"] is None:
                    raise click.UsageError(f"{arm} has no score, or two, for {trial['id']}.")
                known[trial["id"]] = outcome["anls"], outcome["seconds"]
    asked = {image: list(rows) for image, rows in by_arm[OURS].items()}
    sums = {}
    for arm, images in by_arm.items():
        if not asked or {image: list(rows) for image, rows in images.items()} != asked:
            raise click.UsageError(f"Every arm needs the questions of the arm {OURS}.")
        tables = (np.array(list(images[image].values()), float) for image in asked)
        sums[arm] = np.array([[len(rows), *rows.sum(0), rows[0, 1]] for rows in tables])
    return sums


def ratio(above: NDArray[np.float64], below: NDArray[np.float64]) -> str:
    """Of two sums over images, with a 95% interval from resampling those."""
    picks = np.random.default_rng(0).integers(len(above), size=(RESAMPLES, len(above)))
    low, high = np.percentile(above[picks].sum(1) / below[picks].sum(1), [2.5, 97.5])
    return f"{above.sum() / below.sum():.3f} [{low:.3f}, {high:.3f}]".replace("nan [nan, nan]", "–")


def plot(sums: Sums, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
    for arm, each in sums.items():
        point = each[:, 3].mean(), each[:, 1].sum() / each[:, 0].sum()
        axes.plot(*point, "o", color="#c2372b" if arm == OURS else "#55606e")
        axes.annotate(
            arm, point, (0, -14 if arm == OURS else 7), textcoords="offset points", ha="center"
        )
    axes.margins(0.15)
    axes.set(xlabel="Seconds for a question about a new image", ylabel="ANLS", xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--plot", "path", type=click.Path(dir_okay=False, path_type=Path))
def main(folders: tuple[Path, ...], path: Path | None) -> None:
    sums = sums_of(folders)
    ours = sums[OURS]
    click.echo(f"{ours[:, 0].sum():.0f} questions on {len(ours)} images\n")
    click.echo("| Arm | ANLS | Seconds, new image | Seconds, all questions |\n|---|---|---|---|")
    for arm, each in sums.items():
        count, anls, seconds, first = each.sum(0)
        row = f"| `{arm}` | {anls / count:.3f} | {first / len(each):.1f} | {seconds / count:.1f} |"
        click.echo(row.replace(" nan ", " – "))
    for arm in (arm for arm in sums if arm != TILED):
        ratios = (ratio(sums[arm][:, column], sums[TILED][:, column]) for column in (1, 3, 2))
        click.echo(f"| `{arm}` over `{TILED}` | {' | '.join(ratios)} |")
    if path:
        plot(sums, path)


if __name__ == "__main__":
    main()
