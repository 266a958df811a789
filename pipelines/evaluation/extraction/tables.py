"""The result, as the job gives it, in tables of text for a terminal and for the report."""

from collections.abc import Iterator

from ..labels import ABSENT, figure
from ..tables import Json, Table

_FIELD_TITLES = {
    "right": "Right [95%]",
    "loosely_right": "Loosely right",
    "verified": "Verified",
    "verified_precision": "Right if verified [95%]",
    "not_found": "Wrongly not found",
}
_ARRAY_TITLES = {
    "precision": "Precision [95%]",
    "recall": "Recall [95%]",
    "f1": "F1 [95%]",
    "loose_f1": "Loose F1",
}


def extraction_tables(result: Json) -> Iterator[Table]:
    facts = [f"{result['files']:,} {'file' if result['files'] == 1 else 'files'}"]
    facts += [] if result["setup"]["text_layer"] else ["without text layers"]
    facts += [f"{result['errors']:,} failed"] if result["errors"] else []
    if (seconds := result["seconds_per_file"]) is not None:
        facts.append(f"{figure(seconds, 'seconds')} seconds a file")
    if fields := result["fields"]:
        yield _fields(", ".join(facts), fields | {"All fields": result["overall"]})
    if arrays := result["arrays"]:
        counts = {"Files": "files", "True items": "true_items", "Extracted": "extracted_items"}
        columns = {title: [f"{a[n]:,}" for a in arrays.values()] for title, n in counts.items()}
        columns |= _shares(arrays, _ARRAY_TITLES)
        title = "Items" if fields else f"Items of {', '.join(facts)}"
        yield title, "Array", [name or "/" for name in arrays], columns
    for name, array in arrays.items():
        if array["columns"]:
            yield _fields(
                f"Cells of {name or '/'}", array["columns"] | {"All cells": array["cells"]}
            )


def _fields(title: str, rows: Json) -> Table:
    columns = {"n": [f"{row['n']:,}" for row in rows.values()]} | _shares(rows, _FIELD_TITLES)
    if any(row["absent"] for row in rows.values()):
        columns["Invented"] = [
            f"{row['invented']:,} of {row['absent']:,}" if row["absent"] else ABSENT
            for row in rows.values()
        ]
    return title, "Field", list(rows), columns


def _shares(rows: Json, titles: Json) -> dict[str, list[str]]:
    return {title: [_share(row, name) for row in rows.values()] for name, title in titles.items()}


def _share(row: Json, name: str) -> str:
    bounds = row["intervals"].get(name)
    if not bounds or bounds["low"] is None:
        return figure(row[name])
    return f"{figure(row[name])} [{figure(bounds['low'])}, {figure(bounds['high'])}]"
