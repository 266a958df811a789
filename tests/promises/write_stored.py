"""Have a release write a data folder, and pack it for test_stored_data.py.

    python tests/promises/write_stored.py CHECKOUT tests/promises/stored/VERSION.tar.xz

The release in CHECKOUT must be the one that is installed. Its own tests/support gives the engines.

The archive holds the data folder, a data root, and `promised.json`: what the release replied about
them. It leaves out what the server makes again, and the trainer's log and copy of its arguments.
The folder's own path is spelled `{folder}`. Version 0.1.0 hashed that path into its keys, so the
hashed texts are listed too, from which the test makes the keys that it would have written there.
"""

import errno
import hashlib
import io
import json
import math
import os
import sqlite3
import sys
import tarfile
import tempfile
import zipfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from PIL import Image

CHECKOUT, ARCHIVE = (Path(argument).resolve() for argument in sys.argv[1:])
sys.path.insert(0, str(CHECKOUT / "tests"))

# ruff: noqa: E402
from support.infilling import WordEmbedder, infilling_runtime, writing
from support.jobs import GatedEngine, job_of, scans, upload, wait_for_items, zipped
from support.observant import SHARP, ObservantEngine, marked_questions
from support.pictures import encoded
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine, box_then
from support.serving import loaded, runtime_with, serving, wait_until
from support.tiny_llava import write_original_llava
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.errors import EngineUnavailable
from viscot.server.jobs import run
from viscot.server.jobs.kinds import annotate, train

LEFT_OUT = {"converted", "jobs.reserve", "log.txt", "training_args.bin"}
COLOURS = ["red", "green", "blue", "maroon", "lime", "navy"]
SETTINGS = {"data_root": ["inbox", "elsewhere"], "job_concurrency": 1, "infill_device": "cpu"}

stopped, hashed = {}, {}


class Mortal:
    """A script that dies once it has been called `left` more times."""

    def __init__(self, script):
        self.script, self.calls, self.left = script, 0, math.inf

    def __call__(self, call):
        self.calls, self.left = self.calls + 1, self.left - 1
        if self.left < 0:
            raise EngineUnavailable("The engine has died.")
        return self.script(call)


class Noted:
    """A hash that notes its text, if that holds the folder's path."""

    def __init__(self, algorithm, text=b"", **options):
        self.algorithm, self.text, self.options = algorithm, text, options

    def update(self, text):
        self.text += text

    def hexdigest(self):
        digest = getattr(hashlib, self.algorithm)(self.text, **self.options).hexdigest()
        if str(Path.cwd()) in self.text.decode():
            hashed[digest] = [self.algorithm, self.options, self.text.decode()]
        return digest


def data_set(client, name, rows):
    images = {f"{colour}.png": encoded(Image.new("RGB", (200, 100), colour)) for colour in COLOURS}
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    return upload(client, f"{name}.zip", zipped(images | {f"{name}.jsonl": lines}))


def questions(client):
    row = {"question": "Wie hoch ist die Gebühr's Summe?", "answer": "9.00"}
    rows = [
        row | {"image": f"{colour}.png", "bboxs": [[20 * n, 10.5, 20 * n + 40, 50]]}
        for colour in COLOURS[:4]
        for n in (1, 6)
    ]
    return data_set(client, "questions", rows)


def started(client, **request):
    return client.post("/v1/jobs", json=request).raise_for_status().json()["id"]


def ended_as(status, client, job_id):
    wait_until(lambda: job_of(client, job_id)["status"] not in ("queued", "running"), 900)
    job = job_of(client, job_id)
    assert job["status"] == status, job
    return job


def whole_and_half(client, script, name, **request):
    """One job that succeeds, and its twin, whose engine dies halfway."""
    script.calls = 0
    ended_as("succeeded", client, started(client, **request))
    script.left = script.calls // 2
    job = ended_as("failed", client, started(client, **request))
    assert job["progress"]["done"] * 2 == job["progress"]["total"], job
    script.left, stopped[name] = math.inf, job["id"]


def write_questions_jobs():
    script = Mortal(lambda call: "Earlier")
    with serving(runtime_with(ObservantEngine(script, [SHARP]), "data", **SETTINGS)) as client:
        upload(client, "Gebühren, März.txt", b"An upload that no job uses.")
        pages, first = io.BytesIO(), Image.new("RGB", (160, 120), "red")
        first.save(pages, "TIFF", save_all=True, append_images=[first] * 2, compression="packbits")
        files = {"a.docx": "no image", "b.tif": pages.getvalue(), "c.png": encoded(first)}
        data = upload(client, "scans.zip", zipped(files | {"d.docx": "none"}))
        whole_and_half(client, script, "answer", kind="answer", data=data, questions=["Total?"])
        data = questions(client)
        whole_and_half(client, script, "benchmark", kind="benchmark", data=data, timed=False)
        whole_and_half(client, script, "calibrate", kind="calibrate", data=data)
    marked_questions(Path("elsewhere/marks.jsonl"), 32)
    with serving(runtime_with(ObservantEngine(), "data", **SETTINGS)) as client:
        job_id = started(client, kind="calibrate", data="marks.jsonl", name="marks")
        assert ended_as("succeeded", client, job_id)["result"]["locator"] == "learned"


def write_writers_jobs():
    script = Mortal(writing(lambda call: "Earlier, in blue."))
    runtime, scorer = infilling_runtime("data", judge="judge", **SETTINGS), WordEmbedder()
    runtime.served.loaded.engine.script, scorer.name = script, "scorer"
    runtime.judging.scorer = loaded(scorer)
    runtime.judging.judge = loaded(ScriptedEngine(lambda call: "winner: A"))
    with serving(runtime) as client:
        rows = [
            {"title": "A day", "steps": [{"text": f"See {c}.", "image": f"{c}.png"} for c in part]}
            for part in (COLOURS[:3], COLOURS[3:])
        ]
        request = {"data": data_set(client, "stories", rows), "images": "retrieve", "depth": 1}
        for kind in ("infill", "infill_benchmark"):
            whole_and_half(client, script, kind, kind=kind, **request)

        script.script = lambda call: "Question: Earlier, what was the total?\nAnswer: 9.00"
        cup = {"name": "cup", "x": 10, "y": 20, "w": 30, "h": 40.5, "attributes": ["red"]}
        about_cup = {"question": "What is red?", "answer": "cup", "objects": {"7": cup}}
        about_cup["semantic"] = [{"operation": "select", "argument": "cup (7)"}]
        rows = [
            row | {"image": f"{colour}.png"}
            for colour in COLOURS[:2]
            for row in ({"caption": "A bill."}, about_cup)
        ]
        data = data_set(client, "drafts", rows)
        whole_and_half(client, script, "annotate", kind="annotate", data=data, reasoning=False)


def write_train_jobs():
    write_original_llava(Path("tiny-llava"))
    engine = load_engine(EngineSpec(Path("data").resolve(), "tiny-llava", "transformers", "cpu"))
    request = {"kind": "train", "lora_rank": 1, "lora_layers": 1, "learning_rate": 0.02}
    runtime = runtime_with(engine, "data", device="cpu", **SETTINGS)
    with serving(runtime) as client:
        request["data"] = questions(client)
        ended_as("succeeded", client, started(client, name="tuned", **request))
        job_id = started(client, epochs=20, checkpoint_steps=20, **request)
        wait_until(lambda: list(Path("data/jobs", job_id).rglob("whole")), 900)
        client.post(f"/v1/jobs/{job_id}/cancel")
        stopped["train, at a checkpoint"] = ended_as("cancelled", client, job_id)["id"]
        for when, owner, method in [
            ("after its last step", train.Examination, "hold"),
            ("but for its name", runtime.catalog, "add"),
        ]:
            with patch.object(owner, method, side_effect=OSError(errno.ENOSPC, "No space")):
                job = ended_as("failed", client, started(client, **request))
            stopped[f"train, {when}"] = job["id"]


def write_last_jobs():
    """Returns what the server says of it all. It stops in the middle of a job."""
    schema, engine = 1, GatedEngine(script=box_then("Earlier"))
    for _ in range(254):
        schema = {"a": schema}
    deep = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
    scans(Path("inbox/scans"), 4)
    with serving(runtime_with(engine, "data", **SETTINGS)) as client:
        jobs = client.get("/v1/jobs", params={"limit": 100}).json()["data"]
        request = {"kind": "answer", "data": "scans", "questions": ["Total?"]}
        client.post("/v1/jobs", json=request | deep)  # 0.1.0 stores it, and can't show it
        with database() as rows:
            newest = "SELECT id, status FROM jobs ORDER BY created_at DESC"
            wait_until(lambda: rows.execute(newest).fetchall()[0][1] in ("succeeded", "failed"))
            deep_id = rows.execute(newest).fetchall()[0][0]
        engine.allowed = engine.answers + 2
        wait_for_items(client, interrupted := started(client, **request), 2)
        files, models = (client.get(f"/v1/{each}").json()["data"] for each in ("files", "models"))
        made = [model["id"] for model in models if Path("data/models", model["id"]).is_dir()]
        return {
            "jobs": jobs,
            "stopped": stopped,
            "interrupted": interrupted,
            "deep": deep_id,
            "files": files,
            "contents": {
                file["id"]: sha256(client.get(f"/v1/files/{file['id']}/content").content)
                for file in files
            },
            "models": {name: members(client.get(f"/v1/models/{name}/content")) for name in made},
            "hashed": hashed,
        }


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def members(download):
    with zipfile.ZipFile(io.BytesIO(download.raise_for_status().content)) as archive:
        return {name: sha256(archive.read(name)) for name in archive.namelist()}


@contextmanager
def database():
    with closing(sqlite3.connect("data/jobs.sqlite", isolation_level=None)) as connection:
        yield connection


def pack(folder):
    with database() as rows:
        rows.execute("UPDATE records SET body = replace(body, ?, '{folder}')", [folder])
        rows.execute("VACUUM")
    paths = [Path("promised.json"), *Path("data").rglob("*"), *Path("inbox").rglob("*")]
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for path in sorted(path for path in paths if LEFT_OUT.isdisjoint(path.parts)):
            entry, content = tarfile.TarInfo(path.as_posix()), b""
            if path.is_dir():
                entry.type = tarfile.DIRTYPE
            else:
                content = path.read_bytes().replace(folder.encode(), b"{folder}")
            for place in (Path(folder).parent, Path.home(), sys.prefix, CHECKOUT):
                assert os.fsencode(f"{place}/") not in content, f"{path} names {place}"
            seconds, rest = divmod(path.stat().st_mtime_ns, 10**9)
            entry.size, entry.pax_headers = len(content), {"mtime": f"{seconds}.{rest:09}"}
            archive.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    noting = SimpleNamespace(blake2b=partial(Noted, "blake2b"), sha256=partial(Noted, "sha256"))
    ocr = ScriptedOcr("Acme Tools\nTotal  9.00")
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple(annotate, PaddleOcr=lambda: ocr, require_ocr=lambda: None),
        patch.object(run, "hashlib", noting),
        patch.object(train, "hashlib", noting),
    ):
        os.chdir(folder)
        for root in SETTINGS["data_root"]:
            Path(root).mkdir()
        write_questions_jobs()
        write_writers_jobs()
        write_train_jobs()
        Path("promised.json").write_text(json.dumps(write_last_jobs()), "utf-8")
        pack(str(Path.cwd()))
        os.chdir(CHECKOUT)
