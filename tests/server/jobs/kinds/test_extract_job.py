import csv
import io
import json
from datetime import datetime

import openpyxl
import pytest

from support.given_fields import doubted, giving, printed, record
from support.jobs import GatedEngine, content, ended, reading, scans, wait_for_items
from support.pdfs import pdf
from viscot.models.errors import Busy
from viscot.pipelines.datasets import labelled_rows
from viscot.pipelines.documents.extraction.results import Field
from viscot.pipelines.events import Notice
from viscot.server.jobs.kinds.extract import spreadsheets

ORDER = record(
    seller=record(name="string"), total="number", items=[record(name="string", count="integer")]
)
ITEMS = [{"name": "Drill", "count": 2}, {"name": "Saw", "count": doubted(1)}]


def post(client, data, schema, **fields):
    body = {"kind": "extract", "data": str(data), "schema": schema} | fields
    return client.post("/v1/jobs", json=body)


def run(client, data, schema, **fields):
    return ended(client, post(client, data, schema, **fields).raise_for_status().json()["id"])


def table(client, job, name="extracted.csv"):
    text = content(client, job, name).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline="")))


def workbook(client, job):
    return openpyxl.load_workbook(io.BytesIO(content(client, job, "extracted.xlsx")))


def lines(client, job):
    return [json.loads(line) for line in content(client, job, "extracted.jsonl").splitlines()]


def test_each_file_has_a_row_and_each_array_a_table(client, root, monkeypatch):
    giving(monkeypatch, {"seller": {"name": "Ann"}, "total": printed(-9.5, page=4), "items": ITEMS})
    scans(root / "März", 1)
    (root / "broken.pdf").write_bytes(b"%PDF-1.7")
    job = run(client, root, ORDER)
    header, broken, good = table(client, job)
    assert ",".join(header) == (
        "file,needs_check,seller.name,seller.name:status,seller.name:page,seller.name:confidence,"
        "total,total:status,total:page,total:confidence,items:rows,error,warnings"
    )
    assert ",".join(good) == "März/scan1.png,yes,Ann,verified,1,0.97,-9.5,verified,4,0.97,2,,"
    assert broken[:-2] == ["broken.pdf", "yes", *[""] * 9] and "PDF" in broken[-2]
    assert [",".join(row) for row in table(client, job, "extracted.items.csv")] == [
        "file,row,needs_check,items[].name,items[].name:status,items[].count,items[].count:status,"
        "page,confidence",
        "März/scan1.png,1,no,Drill,verified,2,verified,1,0.97",
        "März/scan1.png,2,yes,Saw,verified,1,unverified,1,0.4",
    ]
    line = lines(client, job)[1]
    assert (line["image"], line["data"]["items"][1]) == (good[0], {"name": "Saw", "count": 1})
    assert line["fields"]["/total"]["evidence"][0]["page"] == 4
    counts = {"verified": 5, "unverified": 1, "not_found": 0}
    assert job["result"] == {"files": 2, "errors": 1, "needs_check": 2, **counts}
    assert job["request"]["schema"] == ORDER


OPTIONAL = {"anyOf": [record(b="string") | {"required": ["b"]}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "data", "warnings", "flag"),
    [
        (record(a="string"), {"a": "x"}, [], "no"),
        (record(a="string"), {}, [], "no"),
        (record(a=OPTIONAL, c=["string"]) | {"required": ["a", "c"]}, {}, [], "no"),
        (record(a="string") | {"required": ["a"]}, {}, [], "yes"),
        (record(a="string"), {"a": Field(None, "not_found", 0.6)}, [], "yes"),
        (record(a=["string"]), {"a": ["x", doubted("y")]}, [], "yes"),
        (record(a="string"), {"a": "x"}, [Notice("missing_font", "No font.")], "yes"),
        ({"type": "array", "items": record(a="string")}, [{"a": doubted("x")}], [], "yes"),
        ({"type": "number"}, 3.0, [], "no"),
    ],
)
def test_only_a_doubtful_file_needs_a_check(
    client, root, monkeypatch, schema, data, warnings, flag
):
    giving(monkeypatch, data, warnings)
    assert table(client, run(client, scans(root, 1), schema))[1][1] == flag


def test_a_workbook_has_real_numbers_and_dates_and_tints_what_is_doubtful(
    client, root, monkeypatch
):
    kinds = {"code": "string", "sum": "number", "day": "date", "old": "date", "at": "date-time"}
    schema = record(**kinds, long="integer", paid="boolean", none="string", items=["integer"])
    data = {"code": "007", "sum": doubted(9.5), "day": "2026-04-03", "old": "1850-01-02"}
    data |= {"at": "2026-04-03T10:00:00+02:00", "long": 10**17 + 1, "paid": False, "items": [3]}
    giving(monkeypatch, data)
    book = workbook(client, run(client, scans(root, 1), schema))
    sheet = book["files"]
    cells = {head.value: cell for head, cell in zip(*sheet.rows, strict=True)}
    expected = data | {"sum": 9.5, "day": datetime(2026, 4, 3), "long": str(10**17 + 1)}
    expected["items:rows"] = len(expected.pop("items"))
    assert {name: cells[name].value for name in expected} == expected
    assert (cells["code"].number_format, cells["none"].number_format) == ("@", "@")
    tinted = {name for name, cell in cells.items() if cell.fill.fill_type}
    assert tinted == {"needs_check", "sum"}
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", "A1:AK2")
    assert list(book["items"].values)[1] == ("scan1.png", 1, "no", 3, "verified", 1, 0.97)


def test_text_from_a_page_stays_text(client, root, monkeypatch):
    texts = ["=1+1", "#N/A", "a\x07b", "_x0041_", "two\nlines"]
    giving(monkeypatch, {"notes": texts})
    job = run(client, scans(root, 1), record(notes=["string"]))
    written = [row[3] for row in table(client, job, "extracted.notes.csv")[1:]]
    assert written == ["'=1+1", *texts[1:]]
    cells = workbook(client, job)["notes"]["D"][1:]
    assert {cell.data_type for cell in cells} == {"s"}
    read = [openpyxl.utils.escape.unescape(cell.value) for cell in cells]
    assert read == texts


def test_no_name_in_a_schema_collides_or_leaves_its_place(client, root, monkeypatch):
    names = ["file", "Error", "total", "total_status", "total:status", "a.b", "=1+1", "x/~y", ""]
    arrays = ["../up", "files", "Rows?", "rows*", "\x00", "😀" * 200, "History"]
    schema = record(**dict.fromkeys(names, "string"), a=record(b="string"))
    schema["properties"] |= record(**{name: ["string"] for name in arrays})["properties"]
    giving(monkeypatch, {name: f"of {name}" for name in names} | {name: ["x"] for name in arrays})
    job = run(client, scans(root, 1), schema)
    header, row = table(client, job)
    assert len({heading.casefold() for heading in header}) == len(header)
    quoted = ['"file"', '"Error"', "total", "total_status", '"total:status"', '"a.b"', '"=1+1"']
    cells = dict(zip(header, row, strict=True))
    assert [cells[name] for name in [*quoted, "x/~y", '""']] == [f"of {name}" for name in names]
    assert (cells["file"], cells["x/~y:status"], cells["a.b"]) == ("scan1.png", "verified", "")
    titles = ["up", "files_2", "Rows", "rows_2", "u0000", "😀" * 12, "History_2"]
    assert workbook(client, job).sheetnames == ["files", *titles]
    assert {file["filename"] for file in job["files"]} >= {f"extracted.{t}.csv" for t in titles}


def test_a_full_sheet_goes_on_in_another(client, root, monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_ROWS", 3)
    giving(monkeypatch, {"n": [1, 2, 3, 4]})
    book = workbook(client, run(client, scans(root, 1), record(n=["integer"], none=["string"])))
    rows = {sheet.title: [row[1] for row in sheet.values][1:] for sheet in book.worksheets[1:]}
    assert rows == {"n": [1, 2], "n 2": [3, 4], "none": []}


def test_a_file_is_one_item_and_a_page_that_it_lacks_is_its_error(client, root, monkeypatch):
    documents = giving(monkeypatch, {})
    (scans(root, 1) / "three.pdf").write_bytes(pdf([""] * 3))
    assert run(client, root, ORDER)["progress"]["total"] == 2
    assert sorted(documents) == [[1], [1, 2, 3]]
    short, long = lines(client, run(client, root, ORDER, page=2))
    assert "page 2" in short["error"] and (long["error"], long["page"]) == (None, 2)


def test_a_job_goes_on_after_a_restart_and_a_busy_engine(server, root, monkeypatch):
    giving(monkeypatch, lambda said: {"seller": {"name": said}})
    with server(GatedEngine(allowed=2)) as client:
        job_id = post(client, scans(root, 5), ORDER).json()["id"]
        wait_for_items(client, job_id, 2)
    refusals = [Busy("Later.")]

    def script(call):
        if refusals:
            raise refusals.pop()
        return reading(call)

    with server(engine := GatedEngine(script=script)) as client:
        resumed = lines(client, ended(client, job_id))
        assert engine.answers == 3 + 1
        assert resumed == lines(client, run(client, root, ORDER))
    assert len({line["data"]["seller"]["name"] for line in resumed}) == 5


def test_a_bad_schema_makes_no_job_and_only_bad_files_fail_it(client, root):
    (root / "a.png").write_bytes(b"no image")
    refused = post(client, root, record(a={"not": {"type": "string"}}))
    assert refused.status_code == 400 and "`not`" in refused.json()["error"]["message"]
    assert client.get("/v1/jobs").json()["data"] == []
    error = run(client, root, ORDER)["error"]
    assert error["code"] == "no_result" and "a.png" in error["message"]


def test_the_lines_are_labelled_rows_for_the_same_files(client, root, monkeypatch):
    giving(monkeypatch, {"total": 9.5, "items": ITEMS})
    job = run(client, scans(root / "a", 2).parent, ORDER)
    (root / "mended.jsonl").write_bytes(content(client, job, "extracted.jsonl"))
    rows = list(labelled_rows(root / "mended.jsonl", None))
    assert [(row.image.name, row.data["total"]) for row in rows] == [
        ("scan1.png", 9.5),
        ("scan2.png", 9.5),
    ]
