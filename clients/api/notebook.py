"""HTML for a notebook's output cell. Text from users and models stays text."""

from collections.abc import Iterable
from html import escape

from PIL.Image import Image

from ...models.data_urls import data_url
from ...server.schemas.common import WarningBody

_LONG_SIDE = 800  # pixels; a notebook's file holds every picture that it shows


def card(
    text: str, facts: Iterable[str], pictures: Iterable[Image], warnings: Iterable[WarningBody]
) -> str:
    parts = [
        f'<p style="font-size: 1.2em; white-space: pre-wrap">{escape(text)}</p>',
        f'<p style="opacity: .7">{escape(" · ".join(facts))}</p>',
        *(f"<p><b>Warning:</b> {escape(warning.message)}</p>" for warning in warnings),
        *map(_picture, pictures),
    ]
    # Without these classes, MathJax would typeset whatever lies between two prices in dollars.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def framed(page: str) -> str:
    """A whole page, whose styles must not reach the notebook's."""
    style = "width: 100%; height: 36em; border: 0; resize: vertical"
    return f'<div><iframe sandbox style="{style}" srcdoc="{escape(page)}"></iframe></div>'


def _picture(image: Image) -> str:
    small = image.convert("RGB")
    small.thumbnail((_LONG_SIDE, _LONG_SIDE))
    style = "display: inline; max-height: 26em; margin: 0 .5em .5em 0; vertical-align: top"
    return f'<img alt="" style="{style}" src="{data_url(small, "jpeg")}">'
