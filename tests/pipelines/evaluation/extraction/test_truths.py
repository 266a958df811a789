from pathlib import Path

import pytest

from viscot.pipelines.datasets import LabelledFile
from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.evaluation.extraction.truths import Fitting, inferred

TEXT, NUMBER, DATE = {"type": "string"}, {"type": "number"}, {"type": "string", "format": "date"}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def fitted(data, schema, is_inferred=False):
    row = LabelledFile(id="a:1", file="a", line=1, image=Path(), data=data)
    return Fitting(parse(schema), is_inferred).fitted(row)


@pytest.mark.parametrize(
    ("values", "schema"),
    [
        ([1, 2], {"type": "integer"}),
        ([1, 2, 2.5, None], NUMBER),
        (["22", "9.50", 1.5], NUMBER),
        (["22", "471102"], TEXT),
        ([True, None], {"type": "boolean"}),
        (["2026-03-04", ""], DATE),
        (["2026-13-40"], TEXT),
        (["2026-03-04", "A-1", "A-2"], TEXT),
        ([471102, 471103, "R18"], TEXT),
        ([None], TEXT),
        ([{"a": 1.5}, None, {"b": "x", "c": {}}], object_of(a=NUMBER, b=TEXT)),
        ([[], [{"a": 1}, {"a": 0.5}]], {"type": "array", "items": object_of(a=NUMBER)}),
        ([[]], {"type": "array", "items": TEXT}),
    ],
)
def test_the_inferred_schema_fits_every_row(values, schema):
    rows = [{"x": value} for value in values]
    assert inferred(rows) == object_of(x=schema)
    assert all(isinstance(fitted(row, object_of(x=schema), True), LabelledFile) for row in rows)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [(9.5, "1.234,50"), (9.5, "1.234"), ("2026-03-04", "4.3.2026"), (True, "yes"), ({"a": 1}, "a")],
)
def test_one_odd_value_is_reported_and_does_not_change_the_fields_type(usual, odd):
    schema = inferred([{"x": usual}, {"x": odd}])
    assert schema == inferred([{"x": usual}])
    assert f"`data/x` is {odd!r}, where other rows have" in fitted({"x": odd}, schema, True).message


def test_dates_and_amounts_that_stay_text_are_noted():
    data = {"day": "04.03.2026", "on": "4 March 2026", "sum": "1.234,57", "no": "17", "who": "Ada"}
    fitting = Fitting(parse(inferred([data])), is_inferred=True)
    fitting.fitted(LabelledFile(id="a:1", file="a", line=1, image=Path(), data=data))
    assert [name for name, is_so in fitting.as_written.items() if is_so] == ["/day", "/on", "/sum"]


def test_a_given_schema_picks_the_fields_and_spells_out_what_is_absent():
    rows = {"type": "array", "items": object_of(a=TEXT)}
    schema = object_of(sum=NUMBER, to=object_of(a=TEXT, b=TEXT), rows=rows, unlabelled=TEXT)
    row = fitted({"sum": "9.50", "to": None, "rows": None, "other": 1}, schema)
    assert row.data == {"sum": 9.5, "to": {"a": None, "b": None}, "rows": []}
    assert "none of the schema's fields" in fitted({"rows": [{"b": 1}]}, schema).message
