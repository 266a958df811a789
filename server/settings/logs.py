"""The settings of the log."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class LogSettings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """`info` has a line for each request. `debug` adds those for health checks and metrics."""
    log_format: Annotated[Literal["json", "text"] | None, _ANY_CASE] = None
    """json or text. By default text on a terminal, and otherwise JSON."""
