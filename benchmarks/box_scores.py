"""Each arm's boxes from runs of `viscot bench`, beside the best constant box.

    python benchmarks/box_scores.py train.jsonl dev-bench

The constant is chosen on the first file. Each folder holds a run's questions.jsonl.
"""

import json
from collections import defaultdict
from pathlib import Path

import click

from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import questions, sound
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.training.calibration.measures import Placed, box_scores, position_only

Existing = click.Path(exists=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("known", type=Existing)
@click.argument("folders", nargs=-1, required=True, type=Existing)
def main(known: Path, folders: tuple[Path, ...]) -> None:
    found, truths = defaultdict(list), defaultdict(list)
    for folder in folders:
        for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines():
            trial = json.loads(line)
            for arm, outcome in trial["arms"].items():
                if outcome["iou"] is not None:
                    found[arm].append(outcome["box"] and Box(*outcome["box"]))
                    truths[arm].append(Placed(Box(*trial["box"]), tuple(trial["size"])))
    if not found:
        raise click.UsageError("No arm of those runs has a box score.")
    usual = [
        Placed(row.box, read_page(row.image, row.page).image.size)
        for row in sound(questions(known))
        if row.box
    ]
    scores = {arm: box_scores(found[arm], truths[arm]) for arm in found}
    scores["position only"] = position_only(usual, max(truths.values(), key=len))
    click.echo("| Arm | n | Hit rate | IoU 0.5 | Variety |\n|---|---|---|---|---|")
    for arm, each in scores.items():
        figures = (f"{figure:.3f}" for figure in (each.hit_rate, each.box_accuracy, each.variety))
        click.echo(f"| {arm} | {each.n} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
