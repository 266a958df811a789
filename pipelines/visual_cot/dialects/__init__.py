"""The box dialects, by name. A family speaks the dialect of its own name, or else `viscot`."""

from .dialect import Dialect, UnreadableBox
from .viscot import VISCOT

DIALECTS = {dialect.name: dialect for dialect in (VISCOT,)}

__all__ = ["DIALECTS", "VISCOT", "Dialect", "UnreadableBox"]
