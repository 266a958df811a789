"""What was made on, or begun with, a model that is no longer the one served."""

import asyncio
import math
from contextlib import aclosing

import pytest
import sklearn.utils.extmath  # noqa: F401 (slow, so not while a test waits for its job)

from support.infilling import ColourIllustrator, WordEmbedder, give_pictures, writing
from support.jobs import ended, job_of, scans
from support.labelled import finished, post, write_rows
from support.made import made
from support.observant import SHARP, ObservantEngine, marked_questions, marks
from support.pictures import as_url
from support.serving import loaded, runtime_with, serving, wait_until
from viscot.models.checkpoints import Checkpoint
from viscot.models.engine import Capability
from viscot.models.engines import DEFAULT_MODELS, QUICK_MODEL
from viscot.models.errors import InputError, NotFound
from viscot.server.jobs.kinds.train.origins import Origin
from viscot.server.pool import judge_roles, trained_models
from viscot.server.schemas.train import TrainRequest

DEFAULT, THEN, LATEST = DEFAULT_MODELS["transformers"], "1" * 40, "2" * 40
IMAGE = as_url(marks(0)[0])


class Named(ObservantEngine):
    """It hangs once it has had `allowed` calls."""

    def __init__(self, name, revision=None):
        super().__init__(writing(lambda call: "A mark in blue."), [SHARP])
        self.name, self.revision, self.allowed, self.hangs = name, revision, math.inf, False
        self.capabilities |= {Capability.ADAPTERS}

    async def generate(self, messages, decoding):
        if len(self.calls) >= self.allowed:
            self.hangs = True
            await asyncio.Event().wait()
        async with aclosing(super().generate(messages, decoding)) as outputs:
            async for output in outputs:
                yield output


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Puts a commit in an empty cache of the hub, as the latest."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))

    def put(name, revision):
        home = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (home / "refs").mkdir(parents=True, exist_ok=True)
        (home / "refs" / "main").write_text(revision)
        return made(home / "snapshots" / revision, "checkpoint")

    monkeypatch.setattr(
        trained_models, "fetch", lambda name: Checkpoint(name, put(name, LATEST), LATEST)
    )
    return put


@pytest.fixture(autouse=True)
def loads(monkeypatch):
    loads = []

    def load(spec):
        loads.append(Named(spec.model, spec.revision))
        return loads[-1]

    monkeypatch.setattr(trained_models, "load_engine", load)
    return loads


@pytest.fixture
def start(tmp_path):
    def start(engine, **settings):
        settings |= {"data_root": [tmp_path], "job_concurrency": 1, "infill_device": "cpu"}
        runtime = runtime_with(engine, tmp_path / "data", writer="served", **settings)
        give_pictures(pool := runtime.resources.pool, ColourIllustrator())
        pool.slots[judge_roles.scorer] = loaded(scorer := WordEmbedder())
        scorer.name = "scorer"
        return runtime

    return start


@pytest.fixture
def store(start, tmp_path):
    def store(name, part, base=QUICK_MODEL, revision=THEN):
        catalog = start(Named(base, revision)).resources.pool.catalog
        catalog.add(made(tmp_path / name, part), name, base=base, job=name)

    return store


def answered_by(client, model):
    asked = {"image": IMAGE, "question": "What?", "model": model}
    parts = [{"type": "image_url", "image_url": {"url": IMAGE}}, {"type": "text", "text": "What?"}]
    chat = {"model": model, "messages": [{"role": "user", "content": parts}]}
    replies = client.post("/v1/answer", json=asked), client.post("/v1/chat/completions", json=chat)
    return {reply.raise_for_status().json()["model"] for reply in replies}


def test_models_of_another_base_share_one_copy_of_it_at_their_revision(start, store, cache, loads):
    store("tuned", "adapter")
    store("fitted", "calibration")
    cache(QUICK_MODEL, LATEST)
    with serving(start(served := Named(DEFAULT))) as client:
        cards = client.get("/v1/models?trained=true").json()["data"]
        assert ([card["trained"]["unavailable"] for card in cards], loads) == ([None, None], [])
        assert [answered_by(client, name) for name in ("fitted", "tuned")] == [
            {"fitted"},
            {"tuned"},
        ]
        client.delete("/v1/models/fitted").raise_for_status()
        answered_by(client, "tuned")
    [base] = loads
    assert (base.name, base.revision, served.calls) == (QUICK_MODEL, THEN, [])
    adapters = base.calls[0].decoding.adapter, base.calls[-1].decoding.adapter.parent.name
    assert adapters == (None, "tuned")


async def test_a_base_that_the_operator_did_not_fetch_is_never_downloaded(
    start, store, cache, loads
):
    store("tuned", "adapter", "org/big")
    cache("org/big", LATEST)
    pool = start(Named(DEFAULT)).resources.pool
    with pytest.raises(InputError, match=f"hf download org/big --revision {THEN}"):
        await pool.model("tuned")
    assert loads == []
    cache("org/big", THEN)
    await pool.model("tuned")
    assert [(each.name, each.revision) for each in loads] == [("org/big", THEN)]


async def test_a_base_in_a_folder_is_loaded_while_that_is_there(start, store, tmp_path, loads):
    store("tuned", "adapter", str(tmp_path / "base"), None)
    pool = start(Named("other"), model="other").resources.pool
    with pytest.raises(InputError, match="Put the folder"):
        await pool.model("tuned")
    made(tmp_path / "base", "checkpoint")
    await pool.model("tuned")
    assert [each.name for each in loads] == [str(tmp_path / "base")]


async def test_no_base_is_loaded_beside_a_remote_engine(start, store, cache, loads):
    store("tuned", "adapter")
    cache(QUICK_MODEL, THEN)
    pool = start(Named(DEFAULT), engine_url="http://127.0.0.1:1/v1").resources.pool
    with pytest.raises(InputError, match="on a local engine"):
        await pool.model("tuned")
    with pytest.raises(NotFound):
        await pool.model(QUICK_MODEL)
    assert loads == []


def test_the_quick_model_can_be_named_unless_the_operator_chose_a_model(start, loads):
    with serving(start(Named(DEFAULT))) as client:
        ids = [card["id"] for card in client.get("/v1/models").json()["data"]]
        assert (ids[::2], loads) == ([DEFAULT, QUICK_MODEL], [])
        assert client.get(f"/v1/models/{QUICK_MODEL}").json()["id"] == QUICK_MODEL
        assert answered_by(client, QUICK_MODEL) == {QUICK_MODEL}
    assert [(each.revision, bool(each.calls)) for each in loads] == [(LATEST, True)]
    with serving(start(Named(DEFAULT), model=DEFAULT)) as client:
        body = {"image": IMAGE, "question": "What?", "model": QUICK_MODEL}
        assert client.post("/v1/answer", json=body).status_code == 404


def test_what_is_calibrated_further_belongs_to_the_same_base(start, store, cache, tmp_path):
    store("tuned", "adapter")
    cache(QUICK_MODEL, LATEST)
    data = marked_questions(tmp_path / "q.jsonl", 4)
    with serving(start(Named(DEFAULT))) as client:
        for model, revision in (("tuned", THEN), (QUICK_MODEL, LATEST)):
            name = finished(client, "calibrate", data, model=model)["result"]["model"]
            card = client.get(f"/v1/models/{name}").json()["trained"]
            assert (card["base"], card["base_revision"]) == (QUICK_MODEL, revision)


async def test_training_goes_on_from_the_weights_that_an_adapter_was_made_on(start, store, cache):
    store("tuned", "adapter")
    then, latest = cache(QUICK_MODEL, THEN), cache(QUICK_MODEL, LATEST)
    resources = start(Named(DEFAULT)).resources
    adapter = resources.pool.catalog.get("tuned").adapter
    for name, weights in (("tuned", (then, adapter)), (QUICK_MODEL, (latest, None))):
        request = TrainRequest(kind="train", data="rows.jsonl", model=name)
        assert Origin(await resources.pool.model(name), request, resources).weights() == weights


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("answer", {"questions": ["What?"]}),
        ("answer", {"questions": ["What?"], "model": QUICK_MODEL}),
        ("benchmark", {"judge": True}),
        ("calibrate", {}),
        ("infill", {}),
        ("infill_benchmark", {"judge": True}),
    ],
)
def test_a_job_goes_on_with_the_default_that_it_began_with(
    start, cache, loads, tmp_path, kind, fields
):
    data = marked_questions(tmp_path / "q.jsonl", 4)
    if kind == "answer":
        data = scans(tmp_path / "scans", 4)
    if kind.startswith("infill"):
        stories = [{"steps": [f"Buy {what}.", "Knead it.", "Eat bread."]} for what in "abcd"]
        data = write_rows(tmp_path / "stories.jsonl", stories)
    if kind == "benchmark":
        data.write_text(data.read_text().replace('"question"', '"answer": "mark", "question"'))
    cache(QUICK_MODEL, LATEST)
    with serving(start(first := Named(QUICK_MODEL, THEN), judge="served")) as client:
        whole, calls = finished(client, kind, data, **fields), len(first.calls)
        first.allowed = calls + calls * 3 // 4
        job_id = post(client, kind, data, **fields).json()["id"]
        wait_until(lambda: first.hangs and job_of(client, job_id)["progress"]["done"])

    with serving(start(served := Named(DEFAULT, "3" * 40), judge="served")) as client:
        job = ended(client, job_id)
        assert (job["error"], served.calls) == (None, [])
        assert (job["models"], job["progress"]) == (whole["models"], whole["progress"])
        [base] = loads
        assert base.revision == THEN and 0 < len(base.calls) < calls
        if kind == "calibrate":
            card = client.get(f"/v1/models/{job['result']['model']}").json()["trained"]
            assert (card["base"], card["base_revision"]) == (QUICK_MODEL, THEN)
        if kind == "answer" and "model" not in fields:
            afresh = finished(client, kind, data, **fields)
            assert afresh["models"] == {"model": f"{DEFAULT}@{'3' * 40}"}
