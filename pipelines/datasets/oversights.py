"""What a reading passes over or has to assume, said once at its end."""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice

from ...models.errors import InputError
from ..events import Notice

Warn = Callable[[Notice], None]

_SHOWN = 10
_SAYINGS = {  # by the warning's code
    "no_page_named": "No page is named for a file of many pages, so only its first is used: {}. "
    "In a question's row, `page` picks another.",
    "columns_not_read": "These columns or fields are not read: {}. If one holds the answer, the "
    "page or the box, name it `answer`, `page` or `box`.",
    "empty_cells": "These rows leave an answer empty, which means that the image lacks what was "
    "asked for: {}. Remove any that are just not labelled yet.",
    "absent_rows_left_out": "These rows have neither an answer nor a box, and are left out: {}.",
    "missing_font": "On some pages: {}",
    "words_not_read": "Only a step's `text` is read. These fields hold words too: {}.",
    "tables_not_read": "These tables are not read: {}.",
    "schema_not_read": "A schema among the data is not read: {}. To use it, give it as `schema`.",
    "failed_rows_left_out": "These rows failed or were never filled in, and are left out: {}.",
    "remarks_not_read": "These columns are taken for remarks: {}. To make one a field, put its "
    "heading in double quotes.",
    "dates_as_iso": "A workbook doesn't say how it showed these dates, so they are read as "
    "year-month-day: {}. For another spelling, give the cells a custom format or make them text.",
}


class Oversights:
    def __init__(self) -> None:
        self.has_rows = False  # whether any file gave one, sound or not
        self._noted = defaultdict[str, dict[str, None]](dict)

    def note(self, code: str, what: str) -> None:
        self._noted[code][what] = None

    def tell(self, warn: Warn) -> None:
        """People keep other workbooks beside their data. Those are an error only without it."""
        for code, noted in self._noted.items():
            more = f" and {len(noted) - _SHOWN:,} more" if len(noted) > _SHOWN else ""
            message = _SAYINGS[code].format("; ".join(islice(noted, _SHOWN)) + more)
            if not self.has_rows:
                raise InputError(f"The data holds no rows. {message}", param="data", code="no_rows")
            warn(Notice(code, message))


def unheard(notice: Notice) -> None:
    """The `Warn` of a caller who has nobody to tell."""
