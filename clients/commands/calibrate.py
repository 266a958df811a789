"""viscot calibrate"""

from collections.abc import Mapping
from typing import Any

import click

from ..connection import Connection, server_flags
from ..flags import image_root_flag, json_flag
from ..jobs import finished_job
from ..output import print_table, printable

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
@image_root_flag
@click.option("--limit", type=int, help="The most questions.  [default: 1,000, on 250 images]")
@click.option(
    "--skip-bad/--no-skip-bad",
    default=None,
    help="Go on without unusable rows.  [default: skip-bad]",
)
@server_flags("model", "engine", "data_dir")
def calibrate(server: Connection, data: tuple[str, ...], base: str | None, **fields: Any) -> None:
    """Fit a locator to the boxes in DATA, in minutes and with no change to the model's weights.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    fields["model"] = base or server.requested_model()
    with finished_job(server, "calibrate", data, fields) as job:
        if not server.as_json:
            _print_result(job.body["result"])


def _print_result(result: Mapping[str, Any]) -> None:
    rows = {"position only": result["position_only"]}
    rows |= {_ENTRANTS[name]: scores for name, scores in result["held_out"].items()}
    columns = {_MEASURES[m]: [f"{scores[m]:.3f}" for scores in rows.values()] for m in _MEASURES}
    title = f"{result['questions']:,} questions on {result['images']:,} images, held out in turn"
    print_table(title, "Locator", rows, columns)
    click.echo(f"Kept: {_ENTRANTS[result['winner']]}")
    click.echo(f"Model: {printable(result['model'])}")
