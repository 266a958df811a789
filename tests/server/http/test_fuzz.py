"""Schemathesis against our OpenAPI. Nothing that it makes up can leave this process's server."""

import gc
import random
import socket
from collections import Counter

import pytest

from support.infilling import infilling_runtime
from support.pictures import as_url, encoded, noise
from support.serving import loaded, serving
from viscot.models.errors import InputError
from viscot.server.pool import infill_roles
from viscot.server.pool.slots import Slot
from viscot.server.service import images

pytestmark = pytest.mark.fuzz

PICTURE = encoded(noise(64, 48))
SOUND = {
    "image": as_url(PICTURE),
    "url": as_url(PICTURE),
    "model": "scripted",
    "question": "Total?",
    "questions": ["Total?"],
    "box": [1, 1, 9, 9],
    "steps": [{"text": "We bought flour."}, {"text": "We ate bread."}],
}
CONFIG = {
    "seed": 0,
    "max-redirects": 0,
    "request-timeout": 300,
    "checks": {"enabled": False},  # a 503 is an answer; the test looks for 500s itself
    "generation": {"max-examples": 10, "database": "none", "no-shrink": True},
    "phases": {"stateful": {"enabled": False}},
    "suppress-health-check": ["all"],
}


@pytest.fixture
def client(tmp_path, monkeypatch):
    """A server that downloads nothing, loads no model, and can name no host but itself."""

    async def download(url, *limits):
        return PICTURE

    def refusing(slot, future):
        future.set_exception(InputError("This test loads no model."))

    def only_loopback(host, *rest, **options):
        assert host == "127.0.0.1", f"something looked up {host!r}"
        return resolve(host, *rest, **options)

    (labelled := tmp_path / "root" / "labelled").mkdir(parents=True)
    (labelled / "a.png").write_bytes(PICTURE)
    row = '{"image": "a.png", "question": "Total?", "answer": "9", "bboxs": [[1, 1, 9, 9]]}'
    (labelled / "questions.jsonl").write_text(row)
    limits = {"max_infill_steps": 8, "max_infill_images": 32}
    runtime = infilling_runtime(tmp_path / "data", data_root=[labelled.parent], **limits)
    runtime.resources.pool.slots[infill_roles.writer] = loaded(None)  # the served model writes
    resolve = socket.getaddrinfo
    monkeypatch.setattr(images, "download", download)
    monkeypatch.setattr(Slot, "_run", refusing)
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)  # for the libraries' own caches
    with serving(runtime) as client:
        yield client


def usable(value, chance):
    """Made-up images, boxes and paths fail at the door. This lets most requests get further."""
    if isinstance(value, list):
        return [usable(each, chance) for each in value]
    if not isinstance(value, dict):
        return value
    value = {name: usable(each, chance) for name, each in value.items()}
    # With real data, other kinds would start real work.
    real = SOUND | ({"data": "labelled"} if value.get("kind") in ("answer", "benchmark") else {})
    for name, sound in real.items():
        if isinstance(value.get(name), type(sound)) and chance.random() < 0.8:
            value[name] = sound
    return value


def test_no_request_that_schemathesis_makes_up_is_a_500(client, caplog, request):
    import schemathesis
    from schemathesis.engine import events, from_schema

    config = schemathesis.Config.from_dict(CONFIG | {"base-url": str(client.base_url)})
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json(), config=config)
    statuses, faults, chance = Counter(), [], random.Random(0)
    request.addfinalizer(schemathesis.hooks.unregister_all)

    @schemathesis.hook
    def before_call(context, case, **options):
        case.body = usable(case.body, chance)

    @schemathesis.hook
    def after_call(context, case, response):
        statuses[case.operation.label, response.status_code] += 1
        if response.status_code == 500:
            faults.append(case.as_curl_command())

    gc.collect()  # earlier tests' failed futures log as they are collected
    caplog.clear()
    for event in from_schema(schema).execute():
        if isinstance(event, events.NonFatalError | events.FatalError):
            faults.append(repr(getattr(event, "value", None) or event.exception))

    print(statuses.total(), "requests:", sorted(statuses.items()))
    # Those in streams and jobs come after a 2xx, and show only in the log.
    faults += [caplog.handler.format(each) for each in caplog.records if each.exc_info]
    assert not faults, "\n\n".join(faults[:10])
    reached = {label for label, _ in statuses}
    assert reached == {each.ok().label for each in schema.get_all_operations()}
    for route in ("answer", "locate", "sample", "infill", "chat/completions", "files"):
        assert statuses[f"POST /v1/{route}", 200], route
