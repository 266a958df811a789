"""A list in one cell, as JSON, pandas and NumPy write it."""

import ast
import json
import re
from contextlib import suppress

_ITEM = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d+(?:\.\d+)?(?![\d.]))"""
# NumPy puts no commas between items, and Python's own parser would join those into one string.
_LIST = re.compile(rf"\[\s*(?:{_ITEM}\s*(?:,\s*)?)*\]")


def listed(cell: str) -> list[str]:
    """A cell that is not in square brackets is one item. A number is kept as it is written."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell]
    with suppress(SyntaxError, ValueError):
        if _LIST.fullmatch(cell):
            return [_unquoted(item) for item in re.findall(_ITEM, cell)]
    raise ValueError('write a list with each answer in quotes, as ["cat", "kitten"]')


def _unquoted(item: str) -> str:
    if item.startswith('"'):
        return json.loads(item, strict=False)
    return ast.literal_eval(item) if item.startswith("'") else item
