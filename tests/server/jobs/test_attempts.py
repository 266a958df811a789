import asyncio
from collections import Counter

import pytest

from support.infilling import WordEmbedder, infilling_runtime, writing
from support.jobs import ended, rows_of, scans, submit
from support.labelled import post, write_rows
from support.pictures import noise
from support.scripted import ScriptedEngine
from support.serving import loaded, serving, wait_until
from viscot.models.errors import (
    Busy,
    EngineDead,
    EngineError,
    EngineTimeout,
    EngineUnavailable,
    InputError,
)
from viscot.server.jobs import queue
from viscot.server.jobs.attempts import Attempts
from viscot.server.pool import judge_roles
from viscot.server.settings.jobs import JobSettings

ITEMS = 8
ROLES = [
    ("answer", "model"),
    ("benchmark", "model"),
    ("benchmark", "judge"),
    ("infill", "model"),
    ("infill_benchmark", "model"),
    ("infill_benchmark", "judge"),
]


class Rig:
    """A job of any kind, on models that raise `fault(role, call)` wherever that is an error."""

    def __init__(self, client, root):
        self.client, self.root = client, root
        self.fault = lambda role, call: None

    def script(self, role, reply):
        def script(call):
            if error := self.fault(role, call):
                raise error
            return reply(call)

        return script

    def run(self, kind):
        scans(self.root, ITEMS)
        if kind == "answer":
            fields = {"questions": ["Total?"], "locator": "none"}
        elif kind == "benchmark":
            rows = [
                {"image": "scan1.png", "question": f"Q{n}?", "answer": "a"} for n in range(ITEMS)
            ]
            write_rows(self.root / "rows.jsonl", rows)
            fields = {"locators": ["none"]}
        else:
            rows = [{"steps": [f"Mix{n}.", f"Wait{n}.", f"Bake{n}."]} for n in range(ITEMS)]
            write_rows(self.root / "rows.jsonl", rows)
            fields = {"images": "none", "depth": 1, "text_candidates": 1}
            fields |= {"downstream": False} if kind == "infill_benchmark" else {}
        return ended(self.client, post(self.client, kind, self.root, **fields).json()["id"])

    def resumed(self, job):
        self.client.post(f"/v1/jobs/{job['id']}/resume")
        return ended(self.client, job["id"])


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trouble")
    runtime = infilling_runtime(folder / "data", data_root=[folder], judge="j", job_concurrency=1)
    scorer = WordEmbedder()
    scorer.name = "scorer"
    with serving(runtime) as client:
        rig = Rig(client, folder)
        runtime.resources.pool.served.loaded.engine.script = rig.script("model", writing())
        verdict = rig.script("judge", lambda call: "winner: A\nscore: 1")
        (
            runtime.resources.pool.slots[judge_roles.judge],
            runtime.resources.pool.slots[judge_roles.scorer],
        ) = (
            loaded(ScriptedEngine(verdict)),
            loaded(scorer),
        )
        yield rig, folder


@pytest.fixture
def rig(shared_rig, tmp_path):
    rig, folder = shared_rig
    rig.root, rig.fault = folder / tmp_path.name, lambda role, call: None
    return rig


def is_clean(job):
    return (job["status"], job["progress"]["done"], job["warnings"]) == ("succeeded", ITEMS, [])


@pytest.mark.parametrize(("kind", "role"), ROLES)
def test_trouble_that_passes_leaves_no_trace(rig, kind, role):
    errors = [EngineTimeout("Slow."), Busy("Wait."), Busy("Wait."), EngineError("Oops.")]
    rig.fault = lambda called, call: called == role and errors and errors.pop()
    assert is_clean(rig.run(kind)) and not errors


@pytest.mark.parametrize("error", [Busy, EngineTimeout, EngineError, EngineUnavailable])
@pytest.mark.parametrize(("kind", "role"), ROLES)
def test_an_outage_fails_the_job_and_resuming_loses_nothing(rig, kind, role, error):
    calls = Counter()

    def fault(called, call):
        calls[called] += 1
        return called == role and calls[role] > 2 and error("It is down.")

    rig.fault = fault
    job = rig.run(kind)
    assert job["status"] == "failed" and "It is down." in job["error"]["message"]
    assert job["progress"]["done"] <= 2
    rig.fault = lambda role, call: None
    assert is_clean(rig.resumed(job))


def bad_pages(rig, error, *numbers):
    pixels = {noise(160, 120, seed=number).tobytes() for number in numbers}
    rig.fault = lambda _, call: call.pictures[0].image.tobytes() in pixels and error("Bad page.")


def pages_with_errors(rig, job):
    return [n for n, row in enumerate(rows_of(rig.client, job), 1) if row["error"] == "Bad page."]


@pytest.mark.parametrize(("error", "pages"), [(EngineError, [1, 4, 8]), (EngineTimeout, [1, 4])])
def test_a_page_that_always_fails_is_an_error_in_its_own_row(rig, error, pages):
    bad_pages(rig, error, *pages)
    assert pages_with_errors(rig, rig.run("answer")) == pages


@pytest.mark.parametrize(
    ("error", "pages"), [(EngineError, [2, 3, 4, 5, 6, 7]), (EngineTimeout, [8])]
)
def test_bad_pages_that_look_like_an_outage_stop_the_job_only_once(rig, error, pages):
    bad_pages(rig, error, *pages)
    job = rig.run("answer")
    assert job["status"] == "failed"
    assert pages_with_errors(rig, rig.resumed(job)) == pages


def test_a_job_that_never_got_an_answer_fails_however_often_it_is_resumed(rig):
    rig.fault = lambda role, call: EngineError("It is down.")
    job = ended(rig.client, submit(rig.client, scans(rig.root, 2)))
    assert (job["status"], rig.resumed(job)["status"]) == ("failed", "failed")


async def test_the_waits_double_and_are_bounded(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    async def turn():
        pass

    async def busy():
        raise Busy("Wait.")

    attempt = Attempts(JobSettings(job_retries=4, job_retry_seconds=50), turn)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    with pytest.raises(Busy):
        await attempt(busy)
    assert waits == [50, 100, 200, 300]


@pytest.mark.parametrize("kind", [kind for kind, role in ROLES if role == "model"])
def test_a_job_whose_every_item_is_refused_fails_and_resuming_tries_them_all(rig, kind):
    rig.fault = lambda role, call: role == "model" and InputError("Images are not allowed.")
    job = rig.run(kind)
    assert (job["status"], job["error"]["code"]) == ("failed", "no_result")
    assert "Images are not allowed." in job["error"]["message"]
    rig.fault = lambda role, call: None
    assert is_clean(rig.resumed(job))


def test_a_job_none_of_whose_files_can_be_read_fails(rig):
    rig.root.mkdir()
    (rig.root / "scan.png").write_bytes(b"\x89PNG and nothing more")
    job = ended(rig.client, submit(rig.client, rig.root))
    assert (job["status"], job["error"]["code"]) == ("failed", "no_result")
    assert "scan.png" in job["error"]["message"]


def test_jobs_are_left_for_the_next_server_however_long_one_with_a_dead_engine_drains(
    server, root, monkeypatch
):
    def die(call):
        engine.death = "vLLM has died."
        raise EngineDead(engine.death)

    monkeypatch.setattr(queue, "POLL_SECONDS", 0.001)
    with server(engine := ScriptedEngine(die), job_concurrency=1) as client:
        ids = [submit(client, scans(root, 2)) for _ in range(2)]
        wait_until(lambda: engine.calls)
        for _ in range(50):  # the queue has many turns meanwhile
            client.get("/v1/jobs")
    with server() as client:
        assert [ended(client, each)["status"] for each in ids] == ["succeeded"] * 2
    assert len(engine.calls) == 1
