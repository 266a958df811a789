import json

import pytest
from click.testing import CliRunner

from support.jobs import GatedEngine, content, ended, submit, upload_scans, wait_for_items
from support.serving import runtime_with, serving
from viscot.clients.cli import main
from viscot.server.pool import roles


def jobs(*arguments):
    return CliRunner().invoke(main, ["jobs", *map(str, arguments)])


@pytest.mark.parametrize("by", ["--url", "--data-dir"])
def test_a_running_servers_jobs_are_listed_fetched_cancelled_and_deleted(tmp_path, by):
    with serving(runtime_with(GatedEngine(3), tmp_path / "data")) as client:
        where = (by, client.base_url if by == "--url" else tmp_path / "data")
        assert "no jobs" in jobs(*where).stderr
        done = ended(client, submit(client, upload_scans(client, 2)))
        busy = submit(client, upload_scans(client, 5))
        wait_for_items(client, busy, 1)

        _, newer, older = (line.split()[:4] for line in jobs(*where).stdout.splitlines())
        assert newer[:3] == [busy, "answer", "running"] and newer[3].startswith("1/5")
        assert older == [done["id"], "answer", "succeeded", "2/2"]
        assert json.loads(jobs(*where, "--json").stdout) == client.get("/v1/jobs").json()
        assert json.loads(jobs("--json", *where, "show", done["id"]).stdout) == done

        for command in ("download", "watch"):
            jobs(command, done["id"], "--out", tmp_path / command, *where)
            saved = (tmp_path / command / "answers.csv").read_bytes()
            assert saved == content(client, done, "answers.csv")
        assert "status is running" in jobs("download", busy, *where).stderr
        assert "cancelled  1/5" in jobs("cancel", busy, *where).stdout
        assert jobs("watch", busy, *where).exit_code == 1
        assert jobs("delete", busy, *where).exit_code == 0
        assert "There is no job" in jobs("show", busy, *where).stderr


def test_resume_without_a_server_runs_the_job_here(tmp_path, monkeypatch):
    with serving(runtime_with(GatedEngine(2), tmp_path)) as client:
        job_id = submit(client, upload_scans(client, 5))
        wait_for_items(client, job_id, 2)
    engine = GatedEngine()
    monkeypatch.setattr(roles, "load_engine", lambda spec: engine)
    assert "succeeded  5/5" in jobs("resume", job_id, "--data-dir", tmp_path).stdout
    assert engine.answers == 3


def test_a_url_before_the_subcommand_goes_before_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("VISCOT_URL", "not://a-server")
    with serving(runtime_with(GatedEngine(), tmp_path)) as client:
        assert "There is no job" in jobs("--url", client.base_url, "show", "job-1").stderr
