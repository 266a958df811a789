import asyncio
import os
import shutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support.jobs import (
    GatedEngine,
    content,
    ended,
    job_of,
    post_job,
    rows_of,
    scans,
    server_process,
    submit,
    upload_scans,
    wait_for_items,
)
from support.serving import wait_until
from viscot.server.jobs.queue import MAX_CRASHES
from viscot.server.jobs.store import Store

QUESTIONS = ["Total?", "Date?"]


def test_a_job_killed_twice_ends_as_an_unbroken_one_does(tmp_path):
    with server_process(tmp_path / "unbroken") as (_, client):  # its OCR is real too
        whole = ended(client, submit(client, upload_scans(client, 30), questions=QUESTIONS))
        expected = {name: content(client, whole, name) for name in ("answers.csv", "answers.jsonl")}

    data_dir, log = tmp_path / "killed", tmp_path / "answers.log"
    with server_process(data_dir, STALL_AFTER=21) as (_, client):
        job_id = submit(client, upload_scans(client, 30), questions=QUESTIONS)
        waiting = submit(client, upload_scans(client, 2))
        wait_until(lambda: job_of(client, job_id)["progress"]["done"] >= 8)
    with server_process(data_dir, STALL_AFTER=21) as (_, client):
        wait_until(lambda: job_of(client, job_id)["progress"]["done"] >= 16)
    kept = Store(data_dir / "jobs.sqlite").get(job_id)
    assert kept.status == "running" and kept.done < 30

    with server_process(data_dir, ANSWER_LOG=log) as (_, client):
        job = ended(client, job_id)
        assert {name: content(client, job, name) for name in expected} == expected
        assert (job["result"], job["progress"]) == (whole["result"], whole["progress"])
        assert ended(client, waiting)["result"]["rows"] == 2
    assert len(log.read_text().split()) == (30 - kept.done) * 2 + 2


def test_a_server_that_is_stopped_leaves_its_job_for_the_next(server):
    with server(GatedEngine(3)) as client:
        job_id = submit(client, upload_scans(client, 8))
        wait_for_items(client, job_id, 3)
    with server(second := GatedEngine()) as client:
        assert len(rows_of(client, ended(client, job_id))) == 8
    assert second.answers == 5


def test_a_job_that_keeps_killing_the_server_is_failed_and_the_next_one_runs(server, tmp_path):
    with server(GatedEngine(0)) as client:
        deadly, after = (submit(client, upload_scans(client, 1)) for _ in range(2))
    store = Store(tmp_path / "data" / "jobs.sqlite")
    assert store.change(deadly, ["queued"], status="running", crashes=MAX_CRASHES - 1)
    with server() as client:
        assert "died 5 times" in ended(client, deadly)["error"]["message"]
        assert ended(client, after)["status"] == "succeeded"


def test_cancelling_frees_the_engine_and_resuming_does_only_the_rest(client, engine):
    engine.allowed = 3
    job_id = submit(client, upload_scans(client, 8))
    wait_for_items(client, job_id, 3)
    job = client.post(f"/v1/jobs/{job_id}/cancel").json()
    assert (job["status"], job["progress"]["done"], engine.waiting) == ("cancelled", 3, 0)

    engine.allowed = 100
    client.post(f"/v1/jobs/{job_id}/resume")
    assert [row["file"] for row in rows_of(client, ended(client, job_id))] == [
        f"scan{n}.png" for n in range(1, 9)
    ]
    assert engine.answers == 8
    for action in ("cancel", "resume"):
        assert client.post(f"/v1/jobs/{job_id}/{action}").json()["status"] == "succeeded"


def test_jobs_take_turns_and_a_cancelled_one_loses_its_turn(client, engine):
    engine.allowed = 0
    first, second, third = (submit(client, upload_scans(client, 1)) for _ in range(3))
    wait_until(lambda: engine.waiting)
    assert job_of(client, third)["status"] == "queued"
    client.post(f"/v1/jobs/{second}/cancel")
    engine.allowed = 100
    statuses = [ended(client, job_id)["status"] for job_id in (first, second, third)]
    assert (statuses, engine.answers) == (["succeeded", "cancelled", "succeeded"], 2)


@pytest.mark.parametrize("allowed", [1, 3], ids=["running", "succeeded"])
def test_deleting_a_job_leaves_nothing_but_its_upload(client, engine, tmp_path, allowed):
    engine.allowed = allowed
    job_id = submit(client, data := upload_scans(client, 3))
    wait_for_items(client, job_id, allowed)
    if allowed == 3:
        ended(client, job_id)
    assert client.delete(f"/v1/jobs/{job_id}").json()["deleted"]
    assert client.get(f"/v1/jobs/{job_id}").status_code == 404
    assert [file["id"] for file in client.get("/v1/files").json()["data"]] == [data]
    assert not list((tmp_path / "data" / "jobs").iterdir())
    assert not list(Store(tmp_path / "data" / "jobs.sqlite").records(job_id))


def test_a_job_whose_folder_is_being_cleared_is_busy_and_then_free(tmp_path, monkeypatch):
    store, folder, opened = Store(tmp_path / "jobs.sqlite"), tmp_path / "job", os.open

    def clear_and_open(*arguments):
        monkeypatch.undo()
        shutil.rmtree(folder)
        return opened(*arguments)

    monkeypatch.setattr(os, "open", clear_and_open)
    for is_free in False, True:
        with store.locked(folder) as held:
            assert held == is_free


def test_a_waiting_job_outlives_its_deleted_upload(server):
    with server(GatedEngine(0)) as client:
        submit(client, upload_scans(client, 1))
        job_id = submit(client, data := upload_scans(client, 3))
        client.delete(f"/v1/files/{data}").raise_for_status()
    with server() as client:
        assert ended(client, job_id)["result"]["files"] == 3


def test_one_idempotency_key_makes_one_job_even_at_once_and_after_a_restart(server):
    key = {"Idempotency-Key": "night-1"}
    with server() as client, ThreadPoolExecutor() as pool:
        data = upload_scans(client, 2)
        [job_id] = set(pool.map(lambda _: submit(client, data, headers=key), range(5)))
        client.delete(f"/v1/files/{data}")
    with server() as client:
        assert submit(client, data, headers=key) == job_id
        refusal = post_job(client, data, key, questions=["Date?"])
        assert refusal.json()["error"]["code"] == "idempotency_conflict"
        assert len(client.get("/v1/jobs").json()["data"]) == 1


def test_two_servers_on_one_data_folder_do_each_item_once_and_obey_each_other(server, root):
    one, other = GatedEngine(2), GatedEngine()
    with server(one) as first:
        job_id = submit(first, scans(root, 6))
        wait_for_items(first, job_id, 2)
        with server(other) as second:
            ended(second, submit(second, root / "scan1.png"))
            assert (job_of(second, job_id)["status"], other.answers) == ("running", 1)
            second.post(f"/v1/jobs/{job_id}/cancel")
            wait_until(lambda: not one.waiting)
            one.allowed = 100
            second.post(f"/v1/jobs/{job_id}/resume")
            assert len(rows_of(second, ended(second, job_id))) == 6
    assert one.answers + other.answers == 7


def test_what_a_kill_left_half_written_is_removed_once_it_is_old(server, tmp_path):
    old = [tmp_path / "data" / name for name in ("jobs/job-old", "files/.partial-old")]
    for folder in [*old, fresh := tmp_path / "data/jobs/job-fresh"]:
        folder.mkdir(parents=True)
    for folder in old:
        os.utime(folder, (0, 0))
    with server():
        assert fresh.exists() and not any(folder.exists() for folder in old)


def test_no_call_to_the_database_is_made_on_the_event_loop(server, engine, monkeypatch):
    on_the_loop = []

    def watched(method):
        def call(*arguments):
            with suppress(RuntimeError):
                asyncio.get_running_loop()
                on_the_loop.append(traceback.format_stack())
            return method(*arguments)

        return call

    for name in ("_transaction", "_at_all_costs"):  # the second takes the lock
        monkeypatch.setattr(Store, name, watched(getattr(Store, name)))
    with server() as client:
        ended(client, submit(client, upload_scans(client, 1)))
        engine.allowed = 2
        job_id = submit(client, upload_scans(client, 3))
        wait_for_items(client, job_id, 1)
        for action in ("cancel", "resume"):
            client.post(f"/v1/jobs/{job_id}/{action}").raise_for_status()
        wait_until(lambda: engine.waiting)
    assert on_the_loop == []
