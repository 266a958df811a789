import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.jobs import (
    GatedEngine,
    ended,
    job_of,
    reading,
    rows_of,
    scans,
    submit,
    upload,
    upload_scans,
    wait_for_items,
)
from support.pictures import encoded, noise
from support.serving import runtime_with, serving, wait_until
from viscot.models.errors import EngineUnavailable, InputError
from viscot.server.jobs import queue
from viscot.server.jobs.kinds.answer import AnswerJob
from viscot.server.pool.slots import Slot


def test_a_dead_engine_fails_the_job_and_its_finished_items_are_kept(server, engine):
    def dying(call):
        if engine.answers > 3:
            raise EngineUnavailable("The engine has died.")
        return reading(call)

    engine.script = dying
    with server(job_concurrency=1) as client:
        job = ended(client, submit(client, upload_scans(client, 6)))
        assert (job["status"], job["progress"]["done"], job["files"]) == ("failed", 3, [])
        assert job["error"]["message"] == "The engine has died."

        engine.script = reading
        assert client.post(f"/v1/jobs/{job['id']}/resume").json()["error"] is None
        assert ended(client, job["id"])["result"] == {
            "files": 6,
            "pages": 6,
            "rows": 6,
            "errors": 0,
            "verified": 0,
            "unverified": 6,
            "not_found": 0,
        }


def test_a_model_that_cannot_load_fails_the_job_with_the_setting_to_change(engine, tmp_path):
    runtime = runtime_with(engine, tmp_path)
    runtime.resources.pool.served = Slot(lambda: 1 / 0, name="big-model", setting="--model")
    with serving(runtime) as client:
        error = ended(client, submit(client, upload_scans(client, 2)))["error"]
    assert "big-model" in error["message"] and "--model" in error["message"]


def test_a_job_waits_for_a_model_that_is_still_loading(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "CHECK_SECONDS", 0.05)
    runtime, ready = runtime_with(engine, tmp_path), threading.Event()
    model = runtime.resources.pool.served.loaded
    runtime.resources.pool.served = Slot(
        lambda: ready.wait() and model, name="slow", setting="--model"
    )
    with serving(runtime) as client:
        job_id = submit(client, upload_scans(client, 2))
        wait_until(lambda: job_of(client, job_id)["progress"]["stage"] == "loading")
        ready.set()
        assert ended(client, job_id)["status"] == "succeeded"


def test_a_bug_in_one_job_harms_no_other(client, engine):
    engine.script = lambda call: {}["secret"] if "boom" in call.text.lower() else reading(call)
    data = upload_scans(client, 3)
    broken, sound = submit(client, data, questions=["Boom?"]), submit(client, data)
    message = ended(client, broken)["error"]["message"]
    assert "KeyError" in message and "secret" not in message
    assert ended(client, sound)["status"] == "succeeded"


def test_bad_data_that_is_slow_to_check_fails_the_job_instead(client, monkeypatch):
    go = threading.Event()

    def check(self):
        go.wait()
        raise InputError("q.csv, line 7: no image", code="bad_rows")

    monkeypatch.setattr(queue, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(AnswerJob, "check", check)
    job_id = submit(client, upload_scans(client, 1))
    go.set()
    error = ended(client, job_id)["error"]
    assert (error["code"], error["message"]) == ("bad_rows", "q.csv, line 7: no image")


def test_answers_of_two_models_are_never_mixed(server):
    with server(GatedEngine(2)) as client:
        job_id = submit(client, upload_scans(client, 5))
        untouched = submit(client, upload_scans(client, 1))
        wait_for_items(client, job_id, 2)
    other = GatedEngine()
    other.revision = "abc"
    with server(other) as client:
        job = ended(client, job_id)
        assert (job["error"]["code"], job["models"]) == ("model_changed", {"model": "scripted"})
        assert ended(client, untouched)["models"] == {"model": "scripted@abc"}
    with server(same := GatedEngine()) as client:
        client.post(f"/v1/jobs/{job_id}/resume")
        assert (ended(client, job_id)["result"]["rows"], same.answers) == (5, 3)


def test_a_folder_that_changed_while_the_job_was_stopped_is_answered_as_it_is_now(server, root):
    with server(GatedEngine(4), job_concurrency=1) as client:
        job_id = submit(client, scans(root, 6))
        wait_for_items(client, job_id, 4)
    scans(root, 1, start=0)
    (root / "scan2.png").unlink()
    noise(200, 100, seed=99).save(root / "scan3.png")
    with server(second := GatedEngine()) as client:
        job = ended(client, job_id)
        assert second.answers == 4  # 0, 3, 5 and 6
        assert (job["progress"]["done"], job["progress"]["total"]) == (6, 6)
        assert rows_of(client, job) == rows_of(client, ended(client, submit(client, root)))


def test_items_with_equal_keys_are_each_done_once(server, monkeypatch):
    monkeypatch.setattr("viscot.server.jobs.keys.Keys.of", lambda self, item: "same")
    with server(GatedEngine(2)) as client:
        job_id = submit(client, upload_scans(client, 5))
        wait_for_items(client, job_id, 2)
    with server(second := GatedEngine()) as client:
        assert (ended(client, job_id)["result"]["files"], second.answers) == (5, 3)


@pytest.mark.parametrize(("overlaps", "in_flight"), [(True, 3), (False, 1)])
def test_items_overlap_only_where_the_kind_allows(server, engine, monkeypatch, overlaps, in_flight):
    flying, most, work = set(), [], AnswerJob.work

    async def counted(self, item, attempt):
        flying.add(item)
        most.append(len(flying))
        record = await work(self, item, attempt)
        flying.remove(item)
        return record

    monkeypatch.setattr(AnswerJob, "overlaps", overlaps)
    monkeypatch.setattr(AnswerJob, "work", counted)
    engine.allowed = 0
    with server(job_concurrency=3) as client:
        job_id = submit(client, upload_scans(client, 9))
        wait_until(lambda: engine.waiting == in_flight)
        engine.allowed = 100
        assert ended(client, job_id)["status"] == "succeeded"
    assert max(most) == in_flight


@pytest.mark.parametrize(("patience", "waiting"), [(600, 1), (0, 2)])
def test_a_job_gives_way_to_a_request_but_not_for_ever(server, engine, patience, waiting):
    engine.allowed = 0
    with server(job_yield_seconds=patience) as client, ThreadPoolExecutor() as pool:
        image = upload(client, "one.png", encoded(noise()))
        asked = pool.submit(client.post, "/v1/answer", json={"image": image, "question": "Who?"})
        wait_until(lambda: engine.waiting)
        job_id = submit(client, image)
        wait_until(lambda: job_of(client, job_id)["progress"]["stage"] == "working")
        for _ in range(20):  # as many turns of the server's loop as the job would need
            client.get("/health")
        wait_until(lambda: engine.waiting == waiting)
        engine.allowed = 100
        assert asked.result().status_code == 200
        assert ended(client, job_id)["status"] == "succeeded"
