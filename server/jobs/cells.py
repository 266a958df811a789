"""Text in a CSV file that a spreadsheet will open."""

import re

# Spreadsheets run a cell that starts with = + - or @, even after white space or in full width.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SIGNED_NUMBER = re.compile(r"-\d+([.,]\d+)*")


def text_cell(text: str) -> str:
    """An apostrophe goes before what would run as a formula. A negative amount is no formula."""
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
