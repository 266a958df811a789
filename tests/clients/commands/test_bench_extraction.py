import json

import pytest
from click.testing import CliRunner

from support.labelled_files import Extractor, labelled_with
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.clients.cli import main
from viscot.models.errors import InputError

TRUTH = {"who": "Ada", "sum": 3.5, "rows": ["a", "b"]}


@pytest.fixture
def bench(monkeypatch, tmp_path):
    """Against a server that has none of the files, so that they are uploaded."""
    monkeypatch.chdir(tmp_path)
    data = labelled_with(tmp_path / "truth.jsonl", TRUTH, TRUTH)
    with serving(runtime_with(ScriptedEngine(), tmp_path / "server")) as client:
        command = ["bench", str(data), "--url", str(client.base_url)]
        yield lambda *flags: CliRunner().invoke(main, [*command, *flags], catch_exceptions=False)


def test_it_prints_fields_and_items_and_says_that_a_file_failed(bench, monkeypatch, tmp_path):
    Extractor(monkeypatch, TRUTH, InputError("It is locked."))
    result = bench()
    lines = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines()
    )
    rows = {cells[0]: cells[1:] for cells in lines if cells}
    assert rows["All fields"][:2] == ["4", "0.500 [0.000, 1.000]"]
    assert rows["/rows"][-2:] == ["0.667 [0.000, 1.000]", "0.667"]
    assert result.exit_code == 3 and "1.png: It is locked." in result.stderr
    written = {path.name for path in (tmp_path / "truth-bench").glob("[!.]*")}
    assert written == {"report.html", "fields.csv", "files.jsonl", "summary.json"}


def test_its_flags_reach_the_job(bench, monkeypatch, tmp_path):
    Extractor(monkeypatch, TRUTH)
    (tmp_path / "schema.json").write_text('{"properties": {"sum": {"type": "number"}}}')
    printed = bench("--schema", "schema.json", "--no-text-layer", "--limit", "1", "--json").stdout
    result = json.loads(printed)["result"]
    assert (result["files"], list(result["fields"])) == (1, ["/sum"])
    assert result["setup"]["text_layer"] is False


def test_a_judge_is_refused(bench):
    result = bench("--judge", "served")
    assert result.exit_code == 2 and "--judge is for questions" in result.stderr
