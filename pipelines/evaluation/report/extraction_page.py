"""The report of a benchmark of extraction."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from ..extraction.results import ExtractionResult, MarkedFile
from ..extraction.tables import extraction_tables
from .rendering import render

MISTAKES = 500


def extraction_report(files: Sequence[MarkedFile], result: ExtractionResult) -> str:
    marks = ((file, mark) for file in files if not file.error for mark in file.marks.leaves)
    mistakes = [(file, mark) for file, mark in marks if not mark.is_right]
    # Those that a person who checks only the doubtful ones would let through come first.
    mistakes.sort(key=lambda pair: pair[1].status != "verified")
    return render(
        "extraction.jinja",
        result=result,
        tables=list(extraction_tables(asdict(result))),
        mistakes=mistakes[:MISTAKES],
        more=max(len(mistakes) - MISTAKES, 0),
        schema=json.dumps(result.schema, indent=2, ensure_ascii=False),
    )
