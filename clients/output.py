"""What commands print: results on standard output, and all else on standard error."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A model's text without the characters that a terminal would obey."""
    return _CONTROL.sub("", text)


def note(text: str) -> None:
    click.secho(printable(text), err=True, dim=True)


def warn(text: str) -> None:
    click.secho(f"Warning: {printable(text)}", err=True, fg="yellow")


def print_json(body: Any) -> None:
    click.echo(json.dumps(body, indent=2))


def print_table(
    title: str,
    corner: str,
    rows: Iterable[str],
    columns: Mapping[str, Sequence[str]],
    justify: Literal["left", "right"] = "right",
) -> None:
    """As Markdown, at whatever width it takes: a figure must never be cut short."""
    table = Table(corner, box=box.MARKDOWN)
    for heading in columns:
        table.add_column(Text(printable(heading)), justify=justify)
    for row in zip(rows, *columns.values(), strict=True):
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=10_000, highlight=False).print(Text(printable(title), "bold"), table)
