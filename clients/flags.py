"""A flag for every setting, made from the settings' own definitions."""

import json
from collections.abc import Callable, Collection
from typing import Any, TypeVar, get_origin

import click
from pydantic.fields import FieldInfo

from ..server.settings import Settings, load_settings

Command = TypeVar("Command", bound=Callable[..., Any])


def settings_flags(shown: Collection[str] | None = None) -> Callable[[Command], Command]:
    """All the flags work on every command. Its help lists those `shown`, by default all."""

    def decorate(command: Command) -> Command:
        for name, field in reversed(Settings.model_fields.items()):
            command = _flag(name, field, hidden=shown is not None and name not in shown)(command)
        return command

    return decorate


def server_flags(*shown: str) -> Callable[[Command], Command]:
    """For a command that talks to a server: --url, or the settings of one that it starts."""
    url = click.option(
        "--url", envvar="VISCOT_URL", help="A running server. Without one, models are loaded here."
    )
    return lambda command: url(settings_flags({"api_key", "config", *shown})(command))


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}


def settings_from(flags: dict[str, Any], **defaults: Any) -> Settings:
    return load_settings(**(defaults | given(flags)))


def _flag(name: str, field: FieldInfo, *, hidden: bool) -> Callable[[Command], Command]:
    shows_default = field.default not in (None, False) and isinstance(
        field.default, str | int | float
    )
    about = (field.description or "") + (f"  [default: {field.default}]" if shows_default else "")
    flag = "--" + name.replace("_", "-")
    options: dict[str, Any] = {"metavar": "VALUE"}  # the settings parse it
    if field.annotation is bool:
        options = {"is_flag": True, "default": None}
        flag += f"/--no-{flag[2:]}" if field.default else ""
    elif get_origin(field.annotation) is dict:
        options = {"type": json.loads, "metavar": "JSON"}
    elif get_origin(field.annotation) in (list, tuple):
        options["multiple"] = True
    return click.option(flag, name, help=about, hidden=hidden, **options)
