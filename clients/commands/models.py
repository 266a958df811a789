"""viscot models"""

from datetime import datetime
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table

from ...server.schemas.models import ModelList
from ..connection import group_client, group_flags
from ..output import note, print_json, printable, warn
from ..places import check_writable, saved_in


@click.group(invoke_without_command=True)
@group_flags
@click.pass_context
def models(context: click.Context, **flags: Any) -> None:
    """List the trained models: a server's, or without --url those in the data folder."""
    context.obj = flags
    if not context.invoked_subcommand:
        context.invoke(list_, **flags)


@models.command("list")
@group_flags
def list_(**flags: Any) -> None:
    """The same as without a command. Oldest first."""
    with group_client(flags) as client:
        cards = client.models.list(trained=True)
    if flags["as_json"]:
        return print_json(ModelList(data=cards).model_dump())
    if not cards:
        return note("There are no trained models. `viscot train` and `viscot calibrate` make them.")
    table = Table("Model", "Holds", "Base", "Made", box=None)
    for card in cards:
        if trained := card.trained:
            made = f"{datetime.fromtimestamp(card.created):%Y-%m-%d %H:%M}"
            table.add_row(*map(printable, (card.id, ", ".join(trained.parts), trained.base, made)))
            if trained.unavailable:
                warn(trained.unavailable)
    Console(width=300, markup=False).print(table)


@models.command()
@click.argument("name")
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder, or a zip's name. By default NAME.zip."
)
@group_flags
def download(name: str, out: Path | None, **flags: Any) -> None:
    """Save a model as a zip of a folder that PEFT or transformers loads."""
    out = out or Path()
    with group_client(flags) as client:
        if out.suffix.lower() == ".zip":
            check_writable(out.parent)
            return note(f"Wrote {client.models.download(name, out)}.")
        # A name can be used again, and then the zip may be all that is left of the first model.
        made = [card.created for card in client.models.list(trained=True) if card.id == name]
        folder = saved_in(out, f"{name} {made}")
        with folder.receiving() as partial:
            archive = client.models.download(name, partial / f"{Path(name).name}.zip")
    note(f"Wrote {folder.placed[archive.name]}.")


@models.command()
@click.argument("name")
@group_flags
def delete(name: str, **flags: Any) -> None:
    """Remove a model. Those that were made from it go on working."""
    with group_client(flags) as client:
        deleted = client.models.delete(name)
    if flags["as_json"]:
        return print_json(deleted.model_dump())
    note(f"Deleted {name}.")
