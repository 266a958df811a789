"""viscot calibrate"""

import shlex
import shutil
from collections.abc import Mapping
from typing import Any

import click

from ..connection import Connection, server_flags
from ..flags import FILE, image_root_flag, json_flag
from ..jobs import finished_job
from ..output import note, print_table, printable
from .schemas import read_schema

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
@click.option(
    "--schema",
    type=FILE,
    callback=lambda context, parameter, path: path and read_schema(path),
    help="For rows with fields: the JSON Schema that you extract. By default, inferred from them.",
)
@click.option(
    "--trial-seconds",
    type=float,
    help="The time for trying the base model.  [default: 1.5 for each file, and at least 30]",
)
@click.option("--limit", type=int, help="The most questions or fields.  [default: of 250 files]")
@click.option(
    "--skip-bad/--no-skip-bad",
    default=None,
    help="Go on without unusable rows.  [default: skip-bad]",
)
@server_flags("model", "engine", "engine_url", "dialect", "data_dir")
def calibrate(server: Connection, data: tuple[str, ...], base: str | None, **fields: Any) -> None:
    """Learn from the right answers in DATA, in minutes and with no change to the model's weights.

    DATA may be a table that `batch` or `extract` wrote, once you have mended it. Boxes, if it has
    any, fit a locator. If it is interrupted, run it again: it goes on where it stopped.
    """
    fields["model"] = base or server.requested_model()
    with finished_job(server, "calibrate", data, fields) as job:
        if not server.as_json:
            result = job.body["result"]
            _print_lessons(result)
            if result["winner"]:
                _print_contest(result)
            click.echo(f"Model: {printable(result['model'])}")
            if tables := [file.filename for file in job.files if file.filename.endswith(".csv")]:
                command = shlex.join(["viscot", "jobs", "download", job.id, *server.place])
                note(f"`{command}` saves {' and '.join(tables)}.")


def _print_lessons(result: Mapping[str, Any]) -> None:
    for topic in result.get("topics", ()):
        click.secho(printable(topic["name"]), bold=True)
        _say(topic["summary"], "  ")
        for doubt in (*topic["likely_mistakes"], *topic["not_on_page"]):
            given = f'"{doubt["given"]}"' if doubt["given"] else "no answer"
            printed = f'it reads "{doubt["printed"]}"' if doubt["printed"] else "that was not found"
            _say(f"{doubt['row']} gives {given} for {doubt['file']}, but {printed}.", "  - ")
        click.echo()
    for line in result.get("notes", ()):
        _say(line, "")


def _say(text: str, lead: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    click.echo(click.wrap_text(printable(text), width, lead, " " * len(lead)))


def _print_contest(result: Mapping[str, Any]) -> None:
    rows = {"position only": result["position_only"]}
    rows |= {_ENTRANTS[name]: scores for name, scores in result["held_out"].items()}
    columns = {_MEASURES[m]: [f"{scores[m]:.3f}" for scores in rows.values()] for m in _MEASURES}
    title = f"{result['questions']:,} questions on {result['images']:,} images, held out in turn"
    print_table(title, "Locator", rows, columns)
    click.echo(f"{'Kept' if result['locator'] else 'Best'}: {_ENTRANTS[result['winner']]}")
