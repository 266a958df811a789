"""The templates, and how they write numbers."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import labels

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": labels.figure, "interval": labels.interval}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(titles=labels.TITLES, **values)
