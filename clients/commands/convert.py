"""viscot convert"""

from pathlib import Path

import click

from ..flags import FOLDER
from ..output import note


@click.command()
@click.argument("source", metavar="SRC")
@click.argument("destination", metavar="DST", type=FOLDER)
def convert(source: str, destination: Path) -> None:
    """Convert an original-LLaVA checkpoint, such as VisCoT's, for transformers and vLLM.

    SRC is a hub name or a folder. The server does this by itself on first use.
    """
    from ...models import conversion
    from ...models.checkpoints import fetch

    conversion.convert(fetch(source).folder, destination)
    note(f"Wrote {destination}")
