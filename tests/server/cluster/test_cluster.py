import base64
import importlib
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from httpx_sse import connect_sse

from support.jobs import GatedEngine, content, ended, job_of, scans, submit, upload_scans
from support.labelled import lines_of, post, write_rows
from support.pictures import noise
from support.postgres import query
from support.serving import events_of, runtime_with, serving
from viscot.models.checkpoints import Checkpoint
from viscot.models.data_urls import data_url
from viscot.models.errors import InputError
from viscot.models.families import family_of
from viscot.models.training.launch import trained
from viscot.models.training.plan import Plan, Stepped

pytestmark = pytest.mark.cluster

RELEASED = Path(__file__).parents[2] / "promises" / "examples"


def picture(seed):
    return data_url(noise(160, 120, seed=seed))


def ask(client, seed, question, **fields):
    return client.post("/v1/answer", json={"image": picture(seed), "question": question} | fields)


@pytest.fixture
def alone(cluster, tmp_path):
    """One plain server with the same script, which nothing befalls."""
    with serving(runtime_with(GatedEngine(), tmp_path, data_root=[cluster.root])) as client:
        yield client


def test_a_reply_and_a_stream_are_those_of_one_server(cluster, alone):
    def gist(reply):
        return {name: reply[name] for name in reply.keys() - {"id", "timings_ms"}}

    reply, expected = (ask(client, 1, "Total?") for client in (cluster.client, alone))
    assert gist(reply.json()) == gist(expected.json())
    assert len(reply.headers.get_list("x-request-id")) == 1
    events, expected = (
        events_of(ask(client, 1, "Total?", stream=True)) for client in (cluster.client, alone)
    )
    assert events[:-1] == expected[:-1] and gist(events[-1][1]) == gist(expected[-1][1])
    assert ask(cluster.client, 1, "").json() == ask(alone, 1, "").json()


def test_keys_and_limits_hold_for_the_cluster_as_a_whole(cluster):
    client = cluster.client
    with httpx.Client(base_url=client.base_url, timeout=300, trust_env=False) as stranger:
        paths = ("/health", "/ready", "/v1/models", "/v1/jobs", "/metrics")
        assert [stranger.get(path).status_code for path in paths] == [200, 200, 401, 401, 401]
    assert ask(client, 1, "?" * (1 << 20)).status_code == 413
    with ThreadPoolExecutor(8) as pool:
        with cluster.holding("crowd"):
            crowd = [pool.submit(ask, client, seed, "Crowd?") for seed in range(8)]
            cluster.until(lambda: len(cluster.notes("held", "crowd")) == 8)
            refusal = ask(client, 9, "One more?")
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "2")
        assert [each.result().status_code for each in crowd] == [200] * 8


def test_a_step_arrives_before_the_answer_and_a_caller_who_leaves_frees_the_engine(cluster):
    body = {"image": picture(1), "question": "Leaving?", "stream": True}
    with cluster.holding("leaving"):
        with connect_sse(cluster.client, "POST", "/v1/answer", json=body) as stream:
            events = stream.iter_sse()
            assert next(events).event == "step"
            cluster.until(lambda: cluster.notes("held", "leaving"))
        assert cluster.until(lambda: cluster.notes("freed", "leaving"))


def test_both_passes_and_every_follow_up_go_to_the_replica_that_has_the_image(cluster):
    client = cluster.client
    for seed in range(16):
        image, topic = picture(seed), f"topic {seed}:"
        ask(client, seed, f"{topic} total?").raise_for_status()
        form = {"image": ("a.png", base64.b64decode(image.partition(",")[2]))}
        client.post(
            "/v1/answer", files=form, data={"question": f"{topic} date?"}
        ).raise_for_status()
        parts = [
            {"type": "text", "text": f'{topic} "image": "shop"?'},
            {"type": "image_url", "image_url": {"url": image}},
        ]
        turns = [("user", parts), ("assistant", "A bakery."), ("user", f"{topic} town?")]
        messages = [{"role": role, "content": said} for role, said in turns]
        client.post("/v1/chat/completions", json={"messages": messages}).raise_for_status()
        assert len(cluster.notes("locate", topic)) == 3
        assert len(cluster.notes("answer", topic)) >= 3  # and grounding's calls
        assert len(cluster.pids("locate", topic) | cluster.pids("answer", topic)) == 1
    assert len(cluster.pids("answer", "topic")) == 2


def test_images_are_drawn_by_a_deployment_of_their_own(cluster):
    from ray import serve

    steps = [{"text": "A red door."}, {"text": "A blue room."}]
    reply = cluster.client.post("/v1/infill", json={"steps": steps, "depth": 1})
    assert [step["origin"] for step in reply.json()["steps"]] == ["input", "infill", "input"]
    assert all(step["image"].startswith("data:image/") for step in reply.json()["steps"])
    [illustrator] = cluster.pids("draw")
    assert illustrator not in cluster.pids("started")
    deployments = serve.status().applications["viscot"].deployments
    counts = {name: each.replica_states["RUNNING"] for name, each in deployments.items()}
    assert counts == {"Front": 1, "Answering": 2, "Illustrating": 1}


def test_stories_are_infilled_in_bulk(cluster):
    stories = [{"steps": [f"A red door {n}.", "A blue room."]} for n in range(3)]
    data = write_rows(cluster.root / "stories" / "stories.jsonl", stories)
    job = cluster.ended(
        post(cluster.client, "infill", data, depth=1, images="generate")
        .raise_for_status()
        .json()["id"]
    )
    assert job["result"] == {"stories": 3, "new_steps": 3, "errors": 0}
    assert content(cluster.client, job, "images.zip")


def test_a_benchmark_is_shared_out_and_scores_as_on_one_server(cluster, alone):
    folder = scans(cluster.root / "bench", 16)
    rows = [
        {"image": f"scan{n}.png", "question": f"Mark {n}: {word}?", "answer": "9"}
        for n in range(1, 17)
        for word in ("total", "date")
    ]
    data = write_rows(folder / "questions.jsonl", rows)

    def outcomes(client):
        job = cluster.ended if client is cluster.client else lambda job_id: ended(client, job_id)
        job_id = post(client, "benchmark", data, locators=["generate"]).json()["id"]
        trials = lines_of(client, job(job_id), "questions.jsonl")
        return [trial | {"arms": trial["arms"]["generate"] | {"seconds": 0}} for trial in trials]

    assert outcomes(cluster.client) == outcomes(alone)
    assert len(cluster.pids("answer", "mark ")) == 2
    assert all(len(cluster.pids("answer", f"mark {n}:")) == 1 for n in range(1, 17))


@contextmanager
def load_on(client, expected):
    """Callers who ask without a pause. Every reply must be the right one."""
    stop, replies = threading.Event(), []

    def call():
        while not stop.wait(0.1):
            for seed in expected:
                replies.append((seed, ask(client, seed, "Load?")))

    with ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            yield replies
        finally:
            stop.set()
        [caller.result() for caller in callers]
    assert all(reply.json().get("answer") == expected[seed] for seed, reply in replies)


@pytest.mark.parametrize("victim", ["holder", "helper"])
def test_killing_a_replica_under_load_loses_no_job_and_no_request(cluster, alone, victim):
    client, questions = cluster.client, [f"Before the {victim}?", f"After the {victim}?"]
    whole = ended(alone, submit(alone, upload_scans(alone, 40), questions=questions))
    expected = {seed: ask(alone, seed, "Load?").json()["answer"] for seed in range(6)}
    hold = f"after the {victim}"
    with load_on(client, expected) as replies, ThreadPoolExecutor(1) as pool:
        with cluster.holding(hold):
            job_id = submit(client, upload_scans(client, 40), questions=questions)
            cluster.until(lambda: len(cluster.notes("held", hold)) == 16 and replies)
            [(queue,)] = query(
                cluster.database_url, "SELECT holder FROM jobs WHERE id = %s", job_id
            )
            [holder] = [note["pid"] for note in cluster.notes("started") if note["queue"] == queue]
            [helper] = cluster.pids("held", hold) - {holder}
            doomed = holder if victim == "holder" else helper
            seed = seed_of(cluster, doomed)
            caught = pool.submit(ask, client, seed, f"Caught {hold}?")
            body = {"image": picture(seed), "question": f"Streamed {hold}?", "stream": True}
            with connect_sse(client, "POST", "/v1/answer", json=body) as stream:
                events = stream.iter_sse()
                assert next(events).event == "step"
                cluster.until(lambda: cluster.pids("held", f"caught {hold}") == {doomed})
                os.kill(doomed, signal.SIGKILL)
                [last] = events
        assert (last.event, last.json()["error"]["code"]) == ("error", "replica_lost")
        assert caught.result().status_code == 200
        job = cluster.ended(job_id)
    for name in ("answers.csv", "answers.jsonl"):
        assert content(client, job, name) == content(alone, whole, name)
    assert (job["result"], job["progress"]) == (whole["result"], whole["progress"])


def seed_of(cluster, pid):
    """Of an image that goes to this replica."""
    for seed in range(100):
        ask(cluster.client, seed, f"Where {pid} {seed}?")
        if cluster.pids("answer", f"where {pid} {seed}?") == {pid}:
            return seed
    raise AssertionError("no image goes there")


def test_cancelling_and_deleting_a_job_frees_every_replica(cluster):
    client = cluster.client
    with cluster.holding("doomed"):
        job_id = submit(client, upload_scans(client, 16), questions=["Doomed?"])
        cluster.until(lambda: len(cluster.notes("held", "doomed")) == 16)
        assert client.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "cancelled"
        cluster.until(lambda: len(cluster.notes("freed", "doomed")) == 16)
    assert job_of(client, job_id)["progress"]["done"] == 0
    assert client.delete(f"/v1/jobs/{job_id}").json()["deleted"]
    assert not (cluster.folder / "shared-jobs" / job_id).exists()


async def test_a_stage_of_training_runs_as_a_ray_task(ray_cluster, original_llava, tmp_path):
    from support.tiny_parts import PLACES, colour_sample, write_corpus
    from viscot.models.conversion import convert
    from viscot.server.cluster.train_task import on_any_machine

    convert(original_llava, start := tmp_path / "start")
    family = family_of(Checkpoint("start", start).config)
    plan = Plan(
        folder=tmp_path / "stage",
        start=start,
        samples=write_corpus(tmp_path / "samples.jsonl", family, map(colour_sample, PLACES)),
        tuned="full",
        steps=4,
        batch_size=2,
        learning_rate=1e-4,
        checkpoint_steps=2,
        on_cpu=True,
    )
    events = [event async for event in trained(plan, on_any_machine)]
    assert [event.step for event in events if isinstance(event, Stepped)] == [1, 2, 3, 4]
    assert (plan.result / "model.safetensors").exists()


@pytest.mark.parametrize(
    ("flags", "missing"),
    [({"api_key": "k"}, "database_url"), ({"database_url": "postgres://"}, "api_key")],
)
def test_a_cluster_needs_a_database_and_a_key(ray_cluster, flags, missing):
    from viscot.server.cluster import app

    with pytest.raises(InputError, match=f"Set {missing}"):
        app(flags)


def test_a_plain_server_imports_neither_ray_nor_the_postgres_driver(tmp_path):
    code = (
        "import sys, viscot.clients.cli, viscot.server.http.server as s;"
        "s.create_app(s.Runtime(s.Settings())); print({'ray', 'psycopg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("example", sorted(RELEASED.glob("*/ray-serve.yaml")))
def test_a_releases_config_still_names_the_application_and_its_deployments(
    ray_cluster, example, monkeypatch
):
    import yaml
    from ray import serve

    [config] = yaml.safe_load(example.read_bytes())["applications"]
    names, deployment = [], serve.deployment
    monkeypatch.setattr(
        serve, "deployment", lambda **given: names.append(given["name"]) or deployment(**given)
    )
    monkeypatch.setenv("VISCOT_DATABASE_URL", ray_cluster)
    monkeypatch.setenv("VISCOT_API_KEY", "key")
    module, name = config["import_path"].split(":")
    application = getattr(importlib.import_module(module), name)(config["args"])
    assert isinstance(application, serve.Application)
    assert sorted(names) == sorted(each["name"] for each in config["deployments"])
