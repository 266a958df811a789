"""How a command reaches a server: the one at --url, or its own on a private loopback port."""

import functools
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource

from ..server.settings import Settings
from ..server.settings.mode import COMMAND
from .api.client import Client
from .api.errors import ServerError
from .flags import given, settings_flags, settings_from
from .output import print_json


@dataclass
class Connection:
    flags: dict[str, Any]  # the settings that were given
    url: str | None = None
    as_json: bool = False

    @property
    def settings(self) -> Settings:
        return settings_from(self.flags)

    def requested_model(self) -> str | None:
        """What a request should name. `flags` is left with the model to load, if any."""
        if self.url or not self.flags.get("model"):
            return self.flags.pop("model", None)
        from ..server.storage.catalog import Catalog

        if not (entry := Catalog(self.settings.data_dir / "models").find(self.flags["model"])):
            return None
        name, self.flags["model"] = self.flags["model"], entry.manifest.base
        return name

    @contextmanager
    def client(self) -> Iterator[Client]:
        """It has no time-out: a first load can take an hour."""
        try:
            with self._remote() if self.url else self._own() as client:
                yield client
        except ServerError as error:
            if self.as_json:
                print_json(error.body)
            raise

    def _remote(self) -> Client:
        if unused := self.flags.keys() - {"api_key", "config"}:
            flag = "--" + min(unused).replace("_", "-")
            raise click.UsageError(f"{flag} is the server's to set; it has no effect with --url.")
        secret = self.settings.api_key
        return Client(self.url, api_key=secret.get_secret_value() if secret else "", timeout=None)

    @contextmanager
    def _own(self) -> Iterator[Client]:
        from ..server.http.app import create_app
        from ..server.http.server import in_background
        from ..server.runtime import Runtime

        key = secrets.token_hex()  # the port is open to this machine's other users
        # The URLs are the user's own.
        settings = settings_from(self.flags | {"api_key": key}, allow_private_urls=True)
        with (
            in_background(create_app(Runtime(settings, COMMAND))) as url,
            # A retry would only load a model that has just failed to load.
            Client(url, api_key=key, timeout=None, max_retries=0, trust_env=False) as client,
        ):
            yield client


def server_flags(*shown: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds --url and the settings. The command gets those and --json first, as a `Connection`.

    In a group, such as `viscot jobs`, they may stand before the subcommand or after it.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def connected(**options: Any) -> None:
            context = click.get_current_context()
            own = {name: options.pop(name) for name in ("url", "as_json", *Settings.model_fields)}
            source = context.get_parameter_source
            typed = {name: own[name] for name in own if source(name) is ParameterSource.COMMANDLINE}
            flags = own | (context.parent.params if context.parent else {}) | typed
            url, as_json = flags.pop("url"), flags.pop("as_json")
            command(Connection(given(flags), url, as_json), **options)

        about = "A running server. Without one, models are loaded here."
        flagged = settings_flags({"api_key", "config", *shown})(connected)
        return click.option("--url", envvar="VISCOT_URL", help=about)(flagged)

    return decorate
