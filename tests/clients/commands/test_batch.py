import csv
import json
import signal

import pytest
from click.testing import CliRunner

from support.grounded import NOT_FOUND, concluding
from support.jobs import GatedEngine, command_process, ended, reading, scans, submit, upload_scans
from support.serving import runtime_with, serving, wait_until
from viscot.clients.cli import main
from viscot.models.errors import EngineUnavailable
from viscot.pipelines.datasets.folders import files_under
from viscot.server.jobs.store import Store
from viscot.server.pool import roles


@pytest.fixture
def engine(monkeypatch):
    """What a command loads for itself."""
    engine = GatedEngine()
    monkeypatch.setattr(roles, "load_engine", lambda spec: engine)
    return engine


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VISCOT_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


def viscot(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def dying_after(engine, answers):
    def script(call):
        if engine.answers > answers:
            raise EngineUnavailable("The engine has died.")
        return reading(call)

    return script


def test_a_folder_gives_the_same_file_read_in_place_or_sent_to_a_server(engine, tmp_path, data_dir):
    scans(scans(tmp_path / "scans", 2) / "März", 1)
    asked = ("batch", "scans", "--question", "Total?", "-q", "Date?", "--out")
    here = viscot(*asked, "here.csv", "--json")
    assert json.loads(here.stdout)["request"]["data"] == str(tmp_path / "scans")
    with serving(runtime_with(GatedEngine(), tmp_path / "server")) as client:
        there = viscot(*asked, "new/there.csv", "--url", client.base_url)
        purposes = {file["purpose"] for file in client.get("/v1/files").json()["data"]}
    assert (there.exit_code, there.stdout, purposes) == (0, "", {"job_output"})
    table = (tmp_path / "here.csv").read_text("utf-8")
    assert table == (tmp_path / "new/there.csv").read_text("utf-8")
    assert len(table.splitlines()) == 7 and "März/scan1.png,1,Date?" in table


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_batch_goes_on_where_it_stopped(engine, tmp_path, data_dir, stop):
    asked = ("batch", scans(tmp_path / "scans", 9), "-q", "Total?", "--out")
    store = Store(data_dir / "jobs.sqlite")
    with command_process(*asked, "a.jsonl", output=tmp_path / "log", STALL_AFTER=4) as process:
        wait_until(lambda: store.ids(done=4), 120)
        process.send_signal(stop)
        process.wait()
    with serving(runtime_with(bystander := GatedEngine(), data_dir)) as client:
        ended(client, submit(client, upload_scans(client, 1)))
        assert "Going on with" in viscot(*asked, "a.jsonl").stderr
    assert (engine.answers, bystander.answers) == (5, 1)

    viscot(*asked, "b.jsonl")  # the first is complete, so this is a new job
    assert engine.answers == 14
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()


@pytest.mark.parametrize(("added", "answers"), [(0, 7), (1, 11)])
def test_a_failed_job_at_a_server_is_resumed_unless_the_data_changed(tmp_path, added, answers):
    remote = GatedEngine()
    remote.script = dying_after(remote, 3)
    with serving(runtime_with(remote, tmp_path / "server", job_concurrency=1)) as client:
        asked = ("batch", scans(tmp_path / "scans", 6), "-q", "Total?", "--url", client.base_url)
        failed = viscot(*asked, "--json")
        assert (failed.exit_code, json.loads(failed.stdout)["error"]["code"]) == (
            1,
            "engine_unavailable",
        )
        assert not (tmp_path / "answers.csv").exists()
        remote.script = reading
        scans(tmp_path / "scans", added, start=7)
        assert (viscot(*asked).exit_code, remote.answers) == (0, answers)
    assert len((tmp_path / "answers.csv").read_text().splitlines()) == 7 + added


def test_a_batch_whose_model_has_changed_says_so_and_then_starts_anew(engine, tmp_path):
    asked = ("batch", scans(tmp_path / "scans", 3), "-q", "Total?", "--job-concurrency", 1)
    engine.script = dying_after(engine, 1)
    viscot(*asked)
    engine.script, engine.revision = reading, "newer"
    assert "again starts a new job" in viscot(*asked).stderr
    assert json.loads(viscot(*asked, "--json").stdout)["models"] == {"model": "scripted@newer"}


def test_commands_leave_a_stopped_servers_jobs_alone(engine, tmp_path, data_dir):
    with serving(runtime_with(GatedEngine(0), data_dir)) as client:
        job_id = submit(client, upload_scans(client, 3))
    assert viscot("batch", scans(tmp_path / "scans", 1), "-q", "Total?").exit_code == 0
    assert viscot("ask", tmp_path / "scans/scan1.png", "Total?").exit_code == 0
    assert (Store(data_dir / "jobs.sqlite").get(job_id).status, engine.answers) == ("queued", 2)


def test_ask_does_not_pay_for_the_database(tmp_path, data_dir):
    image = scans(tmp_path, 1) / "scan1.png"
    imports = tmp_path / "imports"
    with command_process("ask", image, "Total?", output=imports, PYTHONPROFILEIMPORTTIME=1) as ask:
        assert ask.wait() == 0
    assert "fastapi" in imports.read_text() and "sqlalchemy" not in imports.read_text()
    assert not data_dir.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent"], "'absent' was not found"),
        (["scans", "--out", "a.xlsx"], ".csv or .jsonl"),
        (["scans", "--out", "scans/scan1.png/a.csv"], "no folder that can be written"),
    ],
)
def test_a_slip_is_named_before_any_work(engine, tmp_path, arguments, words):
    scans(tmp_path / "scans", 1)
    result = viscot("batch", *arguments, "-q", "Total?")
    assert result.exit_code and words in result.stderr and not engine.answers


def test_only_the_same_command_replaces_a_table_that_nobody_named(engine, tmp_path):
    first = ("batch", scans(tmp_path / "scans", 1), "-q", "Total?")
    viscot(*first)
    assert "Wrote answers-2.csv" in viscot("batch", "scans", "-q", "Date?").stderr
    viscot("batch", scans(tmp_path / "more", 3), "-q", "Total?")
    assert "Wrote answers.csv" in viscot(*first).stderr
    (scans(tmp_path / "scans", 2, start=2) / "scan1.png").unlink()
    viscot(*first)
    lines = {path.name: len(path.read_text().splitlines()) for path in tmp_path.glob("*.csv")}
    assert lines == {"answers.csv": 2, "answers-2.csv": 2, "answers-3.csv": 4, "answers-4.csv": 3}


def test_a_table_among_the_data_is_refreshed_and_is_no_label_until_it_is_corrected(
    engine, tmp_path, monkeypatch
):
    monkeypatch.chdir(folder := scans(tmp_path / "scans", 1))
    for _ in range(2):
        assert "Wrote answers.csv" in viscot("batch", ".", "-q", "Total?").stderr
    assert files_under(folder) == [folder / "scan1.png"]
    (table := folder / "answers.csv").write_bytes(table.read_bytes().replace(b"Total", b"Sum"))
    assert table in files_under(folder)


def test_failed_rows_are_counted_by_every_command_that_fetches_them(engine, tmp_path):
    (scans(tmp_path / "scans", 2) / "torn.png").write_text("not an image")
    result = viscot("batch", "scans", "-q", "Total?", "--json")
    job_id = json.loads(result.stdout)["id"]
    others = [viscot("jobs", name, job_id, "--out", name) for name in ("watch", "download")]
    for each in (result, *others):
        assert each.exit_code == 3 and "Rows that failed: 1." in each.stderr
    assert [len(p.read_text().splitlines()) for p in tmp_path.rglob("answers.csv")] == [4] * 3
    (tmp_path / "scans/torn.png").unlink()
    assert viscot("batch", "scans", "-q", "Total?").exit_code == 0


def test_one_jobs_download_does_not_replace_anothers(engine, tmp_path):
    for question in ("Total?", "Date?"):
        asked = ("batch", scans(tmp_path / "scans", 1), "-q", question, "--out", "a.jsonl")
        viscot("jobs", "download", json.loads(viscot(*asked, "--json").stdout)["id"])
    assert "Total?" in (tmp_path / "answers.csv").read_text()
    assert "Date?" in (tmp_path / "answers-2.csv").read_text()


def test_an_answer_that_was_cut_off_is_marked_and_mentioned(engine, tmp_path):
    engine.script = lambda call: "a long answer"
    asked = ("-q", "Total?", "--locator", "none", "--max-tokens", 1)
    result = viscot("batch", scans(tmp_path / "scans", 2), *asked)
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as table:
        [code] = {row["warnings"].partition(":")[0] for row in csv.DictReader(table)}
    assert code and result.exit_code == 0 and f"{code} on 2" in result.stderr


def test_rows_are_counted_by_status_and_not_found_is_no_failure(engine, tmp_path, monkeypatch):
    calls = concluding(monkeypatch, NOT_FOUND)
    result = viscot("batch", scans(tmp_path / "scans", 2), "-q", "Total?", "--no-ground")
    assert (result.exit_code, calls[0][0].ground) == (0, False)
    assert "Files: 2; rows: 2; verified: 0; unverified: 0; not found: 2." in result.stderr
