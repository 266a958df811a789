"""What commands print: results on standard output, and all else on standard error."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from .api.errors import ServerError

json_flag = click.option(
    "--json", "as_json", is_flag=True, help="Print the HTTP response body, and nothing else."
)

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


@contextmanager
def errors_as_json(as_json: bool) -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if as_json:
            print_json(error.body)
        raise
