"""The `viscot` command."""

from typing import Any

import click

from ..models.errors import ViscotError
from .commands.annotate import annotate
from .commands.ask import ask
from .commands.batch import batch
from .commands.bench import bench
from .commands.calibrate import calibrate
from .commands.convert import convert
from .commands.extract import extract
from .commands.infill import infill
from .commands.jobs import jobs
from .commands.models import models
from .commands.serve import serve
from .commands.train import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ViscotError, OSError) as error:  # the user's to mend, so no traceback
            raise click.ClickException(str(error)) from error
        except UnicodeEncodeError as error:
            text = ascii(error.object[error.start : error.end])
            raise click.ClickException(f"{text} can't be written as {error.encoding}.") from error


@click.group(
    cls=_Commands,
    commands=[
        *(ask, batch, extract, bench, infill, annotate, calibrate, train),
        *(jobs, models, serve, convert),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="viscot-server")
def main() -> None:
    """Make a vision-language model look twice: find the region, crop it, answer, show the box."""
