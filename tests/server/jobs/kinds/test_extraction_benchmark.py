import csv
import io
import json

import pytest

from support.jobs import content, ended, upload, wait_for_items, zipped
from support.labelled import finished, lines_of, post, receipts, warnings_of, write_rows
from support.labelled_files import Extractor, labelled_with
from support.pdfs import pdf, stream
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.models.engine import Usage
from viscot.models.errors import InputError
from viscot.pipelines.documents.extraction import pipeline
from viscot.pipelines.documents.extraction.results import Extraction
from viscot.pipelines.documents.search import Ranking
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Timings

BOLT, NUT = {"name": "Bolt", "sum": 1.5}, {"name": "Nut", "sum": 2}
FIRST = {"who": "Ada", "day": "2026-03-04", "sum": 3.5, "rows": [BOLT, NUT]}
SECOND = {"who": "Bo", "day": None, "sum": 7}
MARKUP = "=<script>alert(1)</script>"


@pytest.fixture
def data(root):
    return labelled_with(root / "truth.jsonl", FIRST, SECOND)


def table_of(client, job):
    return list(csv.DictReader(io.StringIO(content(client, job, "fields.csv").decode("utf-8-sig"))))


def test_rows_with_data_are_scored_field_by_field(client, data, monkeypatch):
    second = {"who": MARKUP, "day": "2026-01-01", "sum": 7.0, "rows": [NUT]}
    Extractor(monkeypatch, FIRST | {"rows": [NUT]}, second)
    job = finished(client, "benchmark", data)
    result = job["result"]
    assert result["schema"]["properties"]["day"] == {"type": "string", "format": "date"}
    rights = {name: field["right"] for name, field in result["fields"].items()}
    assert rights == {"/who": 0.5, "/day": 0.5, "/sum": 1}
    assert (result["overall"]["n"], result["overall"]["invented"]) == (6, 1)
    rows = result["arrays"]["/rows"]
    assert (rows["files"], rows["precision"], rows["recall"]) == (1, 1, 0.5)
    assert result["seconds_per_file"] > 0
    assert json.loads(content(client, job, "summary.json")) == result
    assert [line["truth"] for line in lines_of(client, job, "files.jsonl")] == [FIRST, SECOND]

    columns = ("file", "field", "truth", "value", "status", "page")
    wrong = [[row[c] for c in columns] for row in table_of(client, job) if row["right"] == "0"]
    assert wrong == [
        ["0.png", "/rows/*/name", "Bolt", "", "", ""],
        ["0.png", "/rows/*/sum", "1.5", "", "", ""],
        ["1.png", "/who", "Bo", f"'{MARKUP}", "verified", "1"],
        ["1.png", "/day", "", "2026-01-01", "verified", "1"],
    ]
    report = content(client, job, "report.html").decode()
    assert "<script>" not in report
    assert report.index("&lt;script&gt;") < report.index("Bolt") < report.index("<h2>Scores")


def test_a_file_that_fails_counts_as_wrong_and_is_listed(client, data, monkeypatch):
    Extractor(monkeypatch, InputError("It is locked."), SECOND)
    job = finished(client, "benchmark", data)
    result = job["result"]
    assert (result["overall"]["right"], result["arrays"]["/rows"]["f1"]) == (0.5, 0)
    assert result["failures"] == [{"image": "0.png", "page": None, "error": "It is locked."}]
    assert warnings_of(job) == {"failed_files"}
    assert b"It is locked." in content(client, job, "report.html")


def test_the_job_fails_if_every_file_does(client, data, monkeypatch):
    Extractor(monkeypatch, *[InputError("It is locked.")] * 2)
    job = ended(client, post(client, "benchmark", data).json()["id"])
    assert job["status"] == "failed" and "0.png: It is locked." in job["error"]["message"]


def test_a_given_schema_picks_the_fields_and_the_rows_of_a_zip(client, root, monkeypatch):
    labelled_with(root / "truth.jsonl", SECOND, FIRST, FIRST)
    extractor = Extractor(monkeypatch, None, {"rows": [{"name": "nut"}, {"name": "bolt"}]})
    archive = upload(
        client, "a.zip", zipped({f"a/{f.name}": f.read_bytes() for f in root.iterdir()})
    )
    items = {"properties": {"name": {"type": "string"}}}
    schema = {"properties": {"rows": {"type": "array", "items": items}}}
    job = finished(client, "benchmark", archive, schema=schema, limit=1, timed=False)
    result = job["result"]
    assert (extractor.done, result["schema"], result["seconds_per_file"]) == ([1], schema, None)
    assert (result["fields"], result["arrays"]["/rows"]["f1"]) == ({}, 1)
    assert "/who, /day, /sum, /rows/*/sum" in job["warnings"][0]["message"]


def test_it_goes_on_after_a_restart_and_marks_by_the_mended_labels(server, data, monkeypatch):
    extractor = Extractor(monkeypatch, FIRST | {"who": "Eve"}, SECOND)
    extractor.allowed = 1
    with server() as client:
        job_id = post(client, "benchmark", data).json()["id"]
        wait_for_items(client, job_id, 1)
    labelled_with(data, FIRST | {"who": "Eve"}, SECOND)
    extractor.allowed = 9
    with server() as client:
        assert ended(client, job_id)["result"]["overall"]["right"] == 1
    assert extractor.done == [0, 1]


@pytest.mark.parametrize(
    "option",
    [
        {"arms": {"a": {}}},
        {"locators": ["none"]},
        {"baseline": "none"},
        {"judge": True},
        {"judge_prompt": "{truth} {answer}"},
        {"schema": {"type": "object", "patternProperties": {}}},
        {"schema": {"properties": {"other": {"type": "string"}}}},
    ],
)
def test_an_option_that_does_not_suit_the_rows_is_refused_by_name(client, data, option):
    response = post(client, "benchmark", data, **option)
    assert (response.status_code, response.json()["error"]["param"]) == (400, *option)


@pytest.mark.parametrize("option", [{"schema": {"type": "string"}}, {"text_layer": False}])
def test_questions_take_no_option_of_extraction(client, root, option):
    response = post(client, "benchmark", receipts(root / "questions.jsonl", 1), **option)
    assert (response.status_code, response.json()["error"]["param"]) == (400, *option)


def test_a_label_of_another_type_is_a_bad_row(client, root, monkeypatch):
    data = labelled_with(root / "truth.jsonl", FIRST, SECOND | {"sum": "7,00"})
    message = post(client, "benchmark", data).json()["error"]["message"]
    assert "truth.jsonl, line 2: `data/sum` is '7,00'" in message
    Extractor(monkeypatch, FIRST)
    assert finished(client, "benchmark", data, skip_bad=True)["result"]["files"] == 1


def test_the_pipeline_itself_is_scored_and_dates_that_stay_text_are_warned_of(tmp_path, root):
    data = labelled_with(root / "truth.jsonl", {"fee": 1234.57, "day": "14.03.2026"})
    engine = ScriptedEngine(lambda call: "1.234,57")
    runtime = runtime_with(engine, tmp_path / "data", "Fee:  1.234,57", data_root=[root])
    with serving(runtime) as client:
        job = finished(client, "benchmark", data)
    assert job["result"]["fields"]["/fee"]["right"] == 1
    assert "scored_as_text" in warnings_of(job)


def test_without_the_text_layer_neither_reading_nor_search_sees_it(tmp_path, root, monkeypatch):
    async def extract(model, document, root, desk):
        ranking = await result_of(desk.finder.ranked(document, "Walrus"), Ranking)
        reading = await desk.reader.read(await document.page(3))
        data = {"best": ranking.numbers[0], "text": reading.lines[-1].text}
        yield Extraction(data, {}, (), Usage(), Timings())

    words = [stream(f"BT /F 24 Tf 20 60 Td ({word}) Tj ET") for word in ("Cat", "Dog", "Walrus")]
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    (root / "a.pdf").write_bytes(
        pdf([f"/Contents {n} 0 R" for n in (3, 4, 5)], *words, resources=font)
    )
    data = write_rows(root / "truth.jsonl", [{"image": "a.pdf", "data": {"best": 3, "text": "x"}}])
    monkeypatch.setattr(pipeline, "extract", extract)
    runtime = runtime_with(ScriptedEngine(), tmp_path / "data", "Seen", data_root=[root])
    with serving(runtime) as client:
        jobs = [finished(client, "benchmark", data, text_layer=each) for each in (True, False)]
        given = [lines_of(client, job, "files.jsonl")[0]["data"] for job in jobs]
    assert given == [{"best": 3, "text": "Walrus"}, {"best": 1, "text": "Seen"}]
