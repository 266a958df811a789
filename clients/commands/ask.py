"""viscot ask"""

import math
import re
from pathlib import Path
from typing import Any

import click
from PIL import Image

from ...server.schemas.answer import StepBody, TokenBody
from ...server.schemas.common import WarningBody
from ..api.client import AnswerEvent
from ..api.progress import search_bar
from ..api.results import Answer, verdict
from ..connection import Connection, server_flags
from ..flags import FILE, ground_flag, json_flag, locator_flag
from ..output import note, print_json, printable, warn
from ..places import check_not_input


def _box(text: str) -> list[float]:
    box = [float(number) for number in re.split(r"[\s,]+", text.strip("[]() "))]
    if not all(map(math.isfinite, box)):
        raise ValueError("a box is four numbers")
    return box


def _writable(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, so that a slip doesn't cost the answer."""
    if path and Image.registered_extensions().get(path.suffix.lower()) not in Image.SAVE:
        raise click.BadParameter("the name must end in an image format, such as .png or .jpg")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


@click.command()
@click.argument("image")
@click.argument("question")
@json_flag
@locator_flag
@ground_flag
@click.option("--box", type=_box, metavar="X0,Y0,X1,Y1", help="Zoom here, in pixels.")
@click.option(
    "--page",
    type=int,
    help="A page of a PDF or TIFF, counted from 1. By default, all are searched.",
)
@click.option("--detail", type=click.Choice(["low", "high"]), help="high tiles the whole image.")
@click.option("--preset", type=click.Choice(["paper"]), help="Pin the published method.")
@click.option("--reasoning", is_flag=True, help="Ask for reasoning steps while locating.")
@click.option(
    "--save", type=FILE, callback=_writable, help="Write the answer's page with its evidence."
)
@server_flags("model", "engine", "engine_url", "dialect")
def ask(server: Connection, image: str, question: str, save: Path | None, **options: Any) -> None:
    """Answer a QUESTION about an IMAGE, which is a file or a URL.

    Standard output gets the answer alone, which is an empty line if the page doesn't hold it.
    """
    if save:
        check_not_input(save, [image], "--save")
    options |= {"model": server.requested_model(), "include": ["overlay"] if save else []}
    with server.client() as client, search_bar() as advance:
        for event in client.stream_answer(image, question, **options):
            advance(event)
            if not server.as_json:
                _show(event)
            elif isinstance(event, Answer):
                print_json(event.body)
            if save and isinstance(event, Answer):
                event.draw().save(save)


def _show(event: AnswerEvent) -> None:
    match event:
        case StepBody():
            if event.thought:
                note(event.thought)
            note(f"Zoomed in on {list(event.box)} ({event.locator})")
        case WarningBody():
            warn(event.message)
        case TokenBody():
            click.echo(printable(event.text), nl=False)
        case Answer():
            click.echo()
            if event.pages > 1 and event.status != "not_found":
                note(f"Page {event.page} of {event.pages}")
            for line in verdict(event.status, event.confidence, event.evidence):
                note(line)
            if event.guess and event.guess != event.answer:
                note(f'The model\'s guess was "{event.guess}"')
