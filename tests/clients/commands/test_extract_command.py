import json
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from support.given_fields import doubted, giving, printed, record
from support.jobs import GatedEngine, reading, scans
from support.serving import runtime_with, serving
from viscot.clients.cli import main
from viscot.models.errors import EngineUnavailable
from viscot.pipelines.datasets.folders import files_under
from viscot.server.pool import roles

FIELDS = ("--field", "total:number", "--field", "items[].name")
DATA = {"total": printed(9.5, page=4), "items": [{"name": doubted("[red]Saw\x1b")}]}


@pytest.fixture(autouse=True)
def engine(monkeypatch, tmp_path):
    """What a command loads for itself."""
    engine = GatedEngine()
    monkeypatch.setattr(roles, "load_engine", lambda spec: engine)
    monkeypatch.chdir(tmp_path)
    giving(monkeypatch, DATA)
    scans(tmp_path / "scans", 3)
    return engine


def extract(*arguments):
    return CliRunner().invoke(main, ["extract", *map(str, arguments)])


def tables():
    return sorted(path.name for path in Path().iterdir() if path.suffix.lower() == ".csv")


def test_one_file_is_printed_as_a_table_or_as_the_reply():
    printed = extract("scans/scan1.png", *FIELDS, "--field", "due:date").stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()]
    assert [row for row in rows if row][2:] == [
        ["total", "9.5", "verified", "4"],
        ["items[1].name", "[red]Saw", "unverified", "1"],
        ["due", "", "not_found", ""],
    ]
    Path("schema.json").write_text(json.dumps(record(total="number")))
    reply = json.loads(extract("scans/scan1.png", "--schema", "schema.json", "--json").stdout)
    assert (reply["data"], tables()) == ({"total": 9.5}, [])


def test_the_suffix_picks_the_format_here_and_through_a_server(tmp_path):
    here = extract("scans", *FIELDS, "--out", "a.CSV")
    assert "Wrote a.CSV, a.items.csv. Files: 3; to check: 3." in here.stderr
    with serving(runtime_with(GatedEngine(), tmp_path / "server")) as client:
        for out in ("new/b.csv", "c.XLSX", "d.jsonl"):
            assert extract("scans", *FIELDS, "--out", out, "--url", client.base_url).exit_code == 0
    assert Path("new/b.items.csv").read_bytes() == Path("a.items.csv").read_bytes()
    assert openpyxl.load_workbook("c.XLSX").sheetnames == ["files", "items"]
    assert json.loads(Path("d.jsonl").read_text().splitlines()[2])["image"] == "scan3.png"
    assert tables() == ["a.CSV", "a.items.csv"]


def test_only_the_named_file_and_an_unchanged_earlier_one_are_replaced():
    for _ in range(2):
        extract("scans", *FIELDS, "--out", "a.csv")
    assert tables() == ["a.csv", "a.items.csv"]
    Path("a.items.csv").write_text("mended")
    assert "The new one is a.items-2.csv" in extract("scans", *FIELDS, "--out", "a.csv").stderr
    extract("scans", "--field", "total", "--out", "a.csv")
    assert tables() == ["a.csv", "a.items.csv"] and Path("a.items.csv").read_text() == "mended"


def test_a_folder_without_out_takes_free_names_and_a_bad_file_shows_in_the_status():
    Path("extracted.csv").write_text("mine")
    Path("scans/bad.png").write_text("no image")
    assert extract("scans", *FIELDS).exit_code == 3
    assert tables() == ["extracted-2.csv", "extracted.csv", "extracted.items.csv"]
    assert [path.name for path in files_under(Path()) if path.suffix == ".csv"] == ["extracted.csv"]


def test_a_run_that_broke_off_goes_on_where_it_stopped(engine):
    def dying(call):
        if engine.answers > 2:
            raise EngineUnavailable("The engine has died.")
        return reading(call)

    asked, engine.script = ("scans", *FIELDS, "--out", "a.csv", "--job-concurrency", 1), dying
    assert extract(*asked).exit_code == 1 and tables() == []
    engine.script, engine.answers = reading, 0
    assert "which has 2 items done" in extract(*asked).stderr
    assert engine.answers == 1 and len(Path("a.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ([], "either --schema or --field"),
        (["--schema", "s.jsonl", *FIELDS], "either --schema or --field"),
        (["--schema", "missing.json"], "missing.json"),
        ([*FIELDS, "--out", "a.xls"], "must end in .csv or .xlsx"),
        ([*FIELDS, "--out", "s.jsonl/a.csv"], "no folder that can be written"),
        (["--schema", "s.jsonl", "--out", "s.jsonl"], "would overwrite the input"),
        (["--schema", "s.jsonl"], "`not`"),
    ],
)
def test_a_slip_is_told_before_any_model_loads(monkeypatch, arguments, fault):
    loads = []
    monkeypatch.setattr(roles, "load_engine", loads.append)
    Path("s.jsonl").write_text(json.dumps(record(a={"not": {"type": "string"}})))
    result = extract("scans", *arguments)
    assert result.exit_code in (1, 2) and fault in result.stderr and not loads
