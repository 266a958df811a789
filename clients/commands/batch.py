"""viscot batch"""

from pathlib import Path
from typing import Any, get_args

import click

from ...pipelines.types import LocatorName
from ..connection import requested_model
from ..flags import given, server_flags
from ..jobs import fingerprint, finished_job
from ..output import errors_as_json, json_flag, note, print_json
from ..places import check_not_input, check_writable, saved_in

_TABLE = "answers.csv"
_FORMATS = (".csv", ".jsonl")


def _writable(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, so that a slip doesn't show only after a night's work."""
    if path and path.suffix.lower() not in _FORMATS:
        raise click.BadParameter(f"the name must end in {' or '.join(_FORMATS)}")
    check_writable(path.parent if path else Path())
    return path


@click.command()
@click.argument("folder")
@click.option(
    "--question", "-q", "questions", multiple=True, required=True, help="Repeat it to ask several."
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_writable,
    help="A .csv for spreadsheets, or a .jsonl with exact values. "
    "By default answers.csv, or a free name if that is not this command's own.",
)
@json_flag
@click.option(
    "--locator",
    type=click.Choice(get_args(LocatorName), case_sensitive=False),
    help="How to find the region.",
)
@click.option("--page", type=int, help="Only this page of each file, counted from 1.")
@click.option("--detail", type=click.Choice(["low", "high"]), help="high tiles the whole image.")
@click.option("--preset", type=click.Choice(["paper"]), help="Pin the published method.")
@click.option("--max-tokens", type=int, help="The longest answer.")
@server_flags("model", "engine", "engine_url", "dialect", "data_dir")
def batch(folder: str, out: Path | None, as_json: bool, url: str | None, **flags: Any) -> None:
    """Ask every question of every page in a FOLDER, zip or file of images and PDFs.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    fields = ("questions", "locator", "page", "detail", "preset", "max_tokens")
    request = {name: flags.pop(name) for name in fields}
    request = given(request | {"kind": "answer", "model": requested_model(url, flags)})
    if out:
        check_not_input(out, [folder])
    with errors_as_json(as_json), finished_job(url, flags, request, folder) as job:
        if out:
            job.download(f"answers{out.suffix.lower()}", out)
        else:
            here = saved_in(Path(), fingerprint(url, flags, request, folder), [folder])
            with here.receiving() as partial:
                job.download(_TABLE, partial / _TABLE)
            out = here.placed[_TABLE]
        if as_json:
            print_json(job.body)
        result = job.body["result"]
        note(f"Wrote {out}. Files: {result['files']:,}; rows: {result['rows']:,}.")
