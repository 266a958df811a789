"""viscot serve"""

from typing import Any

import click

from ..flags import settings_flags, settings_from


@click.command()
@settings_flags()
def serve(**flags: Any) -> None:
    """Run the server. Each flag is also a VISCOT_* variable, and a key of the --config file."""
    from ...server.http import server

    server.serve(settings_from(flags))
