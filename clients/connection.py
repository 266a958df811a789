"""How a command reaches a server: the one at --url, or one inside its own process."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from ..server.settings import Settings
from .api.client import AsyncClient, Client
from .api.errors import ServerError
from .flags import given, settings_flags, settings_from
from .output import print_json

AnyClient = TypeVar("AnyClient", Client, AsyncClient)


@dataclass
class Connection:
    flags: dict[str, Any]  # the settings that were given
    url: str | None = None
    as_json: bool = False

    @property
    def settings(self) -> Settings:
        return settings_from(self.flags)

    @property
    def place(self) -> list[str]:
        """The arguments by which another command finds the same jobs."""
        own = {"--config": self.flags.get("config"), "--data-dir": self.flags.get("data_dir")}
        return [f"{flag}={value}" for flag, value in (own | {"--url": self.url}).items() if value]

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
        try:
            with self.opened(Client, allow_private_urls=True) as client:  # they are the user's own
                yield client
        except ServerError as error:
            if self.as_json:
                print_json(error.body)
            raise

    def opened(self, kind: type[AnyClient], **defaults: Any) -> AnyClient:
        """It has no time-out: a first load can take an hour."""
        if not self.url:
            return kind.local(**defaults | self.flags)
        if unused := self.flags.keys() - {"api_key", "config"}:
            flag = "--" + min(unused).replace("_", "-")
            raise click.UsageError(f"{flag} is the server's to set; it has no effect with --url.")
        secret = self.settings.api_key
        return kind(self.url, api_key=secret.get_secret_value() if secret else "", timeout=None)


def server_flags(*shown: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds --url and the settings. The command gets those and --json first, as a `Connection`.

    In a group, such as `viscot jobs`, they may stand before the subcommand or after it.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def connected(**options: Any) -> None:
            context = click.get_current_context()
            names = "url", "as_json", *Settings.model_fields
            own = {name: options.pop(name) for name in names if name in options}
            source = context.get_parameter_source
            typed = {name: own[name] for name in own if source(name) is ParameterSource.COMMANDLINE}
            flags = own | (context.parent.params if context.parent else {}) | typed
            url, as_json = flags.pop("url"), flags.pop("as_json", False)
            command(Connection(given(flags), url, as_json), **options)

        about = "A running server. Without one, models are loaded here."
        flagged = settings_flags({"api_key", "config", *shown})(connected)
        return click.option("--url", envvar="VISCOT_URL", help=about)(flagged)

    return decorate
