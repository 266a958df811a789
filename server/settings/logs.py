"""The settings of the log."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from .group import Group

_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class LogSettings(Group):
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """`info` has a line for each request. `debug` adds those for health checks and metrics."""
    log_format: Annotated[Literal["json", "text"] | None, _ANY_CASE] = None
    """json or text. By default text on a terminal, and otherwise JSON."""
