"""viscot models"""

from datetime import datetime
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

from ...server.schemas.models import ModelList
from ..connection import Connection, server_flags
from ..flags import json_flag
from ..output import note, print_json, printable, warn
from ..places import check_writable, saved_in


@click.group(invoke_without_command=True)
@json_flag
@server_flags("data_dir")
def models(server: Connection) -> None:
    """List the trained models: a server's, or without --url those in the data folder."""
    if not (context := click.get_current_context()).invoked_subcommand:
        context.invoke(list_)


@models.command("list")
@json_flag
@server_flags("data_dir")
def list_(server: Connection) -> None:
    """The same as without a command. Oldest first."""
    with server.client() as client:
        cards = client.models.list(trained=True)
    if server.as_json:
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
@json_flag
@server_flags("data_dir")
def download(server: Connection, name: str, out: Path | None) -> None:
    """Save a model as a zip of a folder that PEFT or transformers loads."""
    out = out or Path()
    with server.client() as client:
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
@json_flag
@server_flags("data_dir")
def delete(server: Connection, name: str) -> None:
    """Remove a model. Those that were made from it go on working."""
    with server.client() as client:
        deleted = client.models.delete(name)
    if server.as_json:
        return print_json(deleted.model_dump())
    note(f"Deleted {name}.")
