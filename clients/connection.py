"""How a command reaches a server: the one at --url, or its own on a private loopback port."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..server.settings.mode import COMMAND
from .api.client import Client
from .flags import Command, given, server_flags, settings_from
from .output import errors_as_json, json_flag


@contextmanager
def connect(url: str | None, flags: dict[str, Any]) -> Iterator[Client]:
    """Neither client has a time-out: a first load can take an hour."""
    if url:
        if unused := given(flags).keys() - {"api_key", "config"}:
            flag = "--" + min(unused).replace("_", "-")
            raise click.UsageError(f"{flag} is the server's to set; it has no effect with --url.")
        secret = settings_from(flags).api_key
        with Client(
            url, api_key=secret.get_secret_value() if secret else "", timeout=None
        ) as client:
            yield client
        return
    key = secrets.token_hex()  # the port is open to this machine's other users
    with (
        _own_server(flags | {"api_key": key}) as url,
        # A retry would only load a model that has just failed to load.
        Client(url, api_key=key, timeout=None, max_retries=0, trust_env=False) as client,
    ):
        yield client


def requested_model(url: str | None, flags: dict[str, Any]) -> str | None:
    """What a request should name. `flags` is left with the model to load, if any."""
    if url or not flags["model"]:
        name, flags["model"] = flags["model"], None
        return name
    from ..server.storage.catalog import Catalog

    if not (entry := Catalog(settings_from(flags).data_dir / "models").find(flags["model"])):
        return None
    name, flags["model"] = flags["model"], entry.manifest.base
    return name


def group_flags(command: Command) -> Command:
    """For a group of commands, such as `viscot jobs`, and for each of them."""
    return json_flag(server_flags("data_dir")(command))


@contextmanager
def group_client(flags: dict[str, Any]) -> Iterator[Client]:
    """The flags may stand before the subcommand or after it."""
    before = click.get_current_context().find_object(dict) or {}
    merged = flags | given(before) | given({k: v for k, v in flags.items() if v is not False})
    flags["as_json"] = merged.pop("as_json")
    with errors_as_json(flags["as_json"]), connect(merged.pop("url"), merged) as client:
        yield client


@contextmanager
def _own_server(flags: dict[str, Any]) -> Iterator[str]:
    from ..server.http.app import create_app
    from ..server.http.server import in_background
    from ..server.runtime import Runtime

    settings = settings_from(flags, allow_private_urls=True)  # the URLs are the user's own
    with in_background(create_app(Runtime(settings, COMMAND))) as url:
        yield url
