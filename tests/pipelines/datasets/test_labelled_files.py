import json

import pytest

from viscot.pipelines.datasets import Problem, holds_labelled_files, labelled_files

TRUTH = {"code": "9.50", "sum": 9.5, "n": 2, "note": None, "objects": [{"paid": False}], "tags": []}
ROW = {"data": TRUTH, "image": "a.png"}
QUESTION = {"image": "a.png", "question": "When?", "answer": "May"}


@pytest.fixture(autouse=True)
def _image(put):
    put("a.png")


def in_a_cell(value):
    return '"' + json.dumps(value).replace('"', '""') + '"'


@pytest.mark.parametrize(
    "content",
    [
        [ROW],
        json.dumps([ROW]),
        json.dumps(ROW, indent=2),
        "\ufeff" + json.dumps({"File": "A.PNG", "Data": TRUTH | {"note": " "}}) + "\r\n\r\n",
        [ROW | {"page": None, "fields": {"/sum": {"status": "verified"}}, "error": None}],
        f"Image;Data\na.png;{in_a_cell(TRUTH)}\n",
    ],
)
def test_every_layout_keeps_numbers_apart_from_text(put, tmp_path, content):
    [row] = labelled_files(data := put("truth.json", content))
    assert (row.image, row.page, row.data) == (tmp_path / "a.png", None, TRUTH)
    assert holds_labelled_files(data)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"data": TRUTH}, "`image` is missing"),
        (ROW | {"image": "../a.png"}, "lies outside"),
        (ROW | {"page": 2}, "There is no page 2"),
        (ROW | {"data": {}}, "`data` must hold the true fields"),
        (ROW | {"data": "9.50"}, "`data` must hold the true fields"),
        (ROW | {"data": "{'sum': 1}"}, "`data` is not valid JSON"),
        (ROW | {"data": {"sum": float("nan")}}, "`sum` is nan"),
        (ROW | {"data": json.loads("[" * 50 + "]" * 50)}, "nested more than 40 deep"),
        (QUESTION, "Give each sort alone"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(put, row, message):
    _, problem = labelled_files(put("truth.jsonl", [ROW, row]))
    assert isinstance(problem, Problem) and problem.line == 2 and message in problem.message


def test_a_schema_and_failed_extractions_are_passed_over_with_a_warning(put, tmp_path):
    put("schema.json", json.dumps({"type": "object", "properties": {"data": {}}}, indent=1))
    put("truth.jsonl", [{"image": "b.png", "data": None, "error": "It is damaged."}, ROW])
    warnings = []
    assert [row.id for row in labelled_files(tmp_path, warn=warnings.append)] == ["truth.jsonl:2"]
    assert [each.code for each in warnings] == ["schema_not_read", "failed_rows_left_out"]
    assert holds_labelled_files(tmp_path)


@pytest.mark.parametrize(
    "content", [[QUESTION | {"data": {"a": 1}}], "image,data,domanda\na.png,04/03/2026,Quando?\n"]
)
def test_other_rows_with_a_field_named_data_are_not_taken_for_these(put, content):
    assert not holds_labelled_files(put("rows.csv", content))
