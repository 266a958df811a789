"""viscot calibrate"""

from collections.abc import Mapping
from typing import Any

import click
from rich import box
from rich.table import Table

from ...pipelines.datasets import questions
from ..connection import requested_model
from ..data_folder import gathered
from ..flags import given, server_flags, settings_from
from ..jobs import finished_job
from ..output import errors_as_json, json_flag, print_json, printable
from .bench_tables import print_tables

_ENTRANTS = {
    "generate": "generate",
    "uncalibrated": "attention, with the family's heads",
    "attention": "attention, with heads chosen on this data",
    "learned": "learned",
}
_MEASURES = {"hit_rate": "Hit rate", "box_accuracy": "Box accuracy", "variety": "Variety"}


@click.command()
@click.argument("data", nargs=-1, required=True)
@json_flag
@click.option("--name", help="Of the new model. By default it is made from the calibrated one's.")
@click.option("--base", metavar="NAME", help="A trained model to calibrate, not the served one.")
@click.option("--image-root", metavar="FOLDER", help="Where the images are, if not with the data.")
@click.option("--limit", type=int, help="The most questions.  [default: 1,000, on 250 images]")
@click.option(
    "--skip-bad/--no-skip-bad",
    default=None,
    help="Go on without unusable rows.  [default: skip-bad]",
)
@server_flags("model", "engine", "data_dir")
def calibrate(
    data: tuple[str, ...],
    as_json: bool,
    base: str | None,
    image_root: str | None,
    url: str | None,
    **flags: Any,
) -> None:
    """Fit a locator to the boxes in DATA, in minutes and with no change to the model's weights.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    fields = {name: flags.pop(name) for name in ("name", "limit", "skip_bad")}
    model = base or requested_model(url, flags)
    request = given(fields | {"kind": "calibrate", "model": model})
    with (
        errors_as_json(as_json),
        gathered(data, image_root, questions, settings_from(flags).data_dir) as place,
        finished_job(url, flags, request, place, image_root, questions) as job,
    ):
        if as_json:
            print_json(job.body)
        else:
            _print_result(job.body["result"])


def _print_result(result: Mapping[str, Any]) -> None:
    table = Table("Locator", box=box.MARKDOWN)
    for title in _MEASURES.values():
        table.add_column(title, justify="right")
    rows = {_ENTRANTS[name]: scores for name, scores in result["held_out"].items()}
    for name, scores in ({"position only": result["position_only"]} | rows).items():
        table.add_row(name, *(f"{scores[measure]:.3f}" for measure in _MEASURES))
    title = f"{result['questions']:,} questions on {result['images']:,} images, held out in turn"
    print_tables([(title, table)])
    click.echo(f"Kept: {_ENTRANTS[result['winner']]}")
    click.echo(f"Model: {printable(result['model'])}")
