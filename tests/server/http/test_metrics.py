from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.grounded import NOT_FOUND, concluding
from support.jobs import GatedEngine, submit, upload_scans
from support.pictures import as_url, noise
from support.scripted import ScriptedEngine, box_then
from support.serving import runtime_with, serving, wait_until
from viscot.models.engine import Completion
from viscot.models.errors import EngineError
from viscot.pipelines.visual_cot import Timings

ASK = {"image": as_url(noise()), "question": "Total?", "locator": "generate"}


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def value(client, name, **labels):
    named = (each for each in samples(client) if each.name == f"viscot_{name}")
    return sum(each.value for each in named if labels.items() <= each.labels.items())


class Caching(ScriptedEngine):
    async def generate(self, messages, decoding):
        async for output in super().generate(messages, decoding):
            if isinstance(output, Completion):
                output = replace(output, usage=replace(output.usage, cached_tokens=7))
            yield output


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_is_counted_once_with_its_stages_and_cache_hits(tmp_path, stream):
    with serving(runtime_with(Caching(), tmp_path)) as client:
        client.post("/v1/answer", json=ASK | {"stream": stream, "ground": False})
        wait_until(lambda: value(client, "requests_total", route="/v1/answer", status="200") == 1)
        for stage in ("read", "locate", "sample", "answer"):
            assert value(client, "stage_seconds_count", stage=stage) == 1
        assert value(client, "request_seconds_count", route="/v1/answer") == 1
        assert value(client, "cached_tokens_total") == 2 * 7
        assert value(client, "prompt_tokens_total") == (10 + 64) + (10 + 2 * 64)


def test_answers_are_counted_by_status_and_reading_words_is_its_own_stage(tmp_path, monkeypatch):
    concluding(monkeypatch, NOT_FOUND | {"timings": Timings(read=9000, ground=2000)})
    with serving(runtime_with(ScriptedEngine(), tmp_path)) as client:
        client.post("/v1/answer", json=ASK)
        labels = {"route": "/v1/answer", "status": "not_found"}
        wait_until(lambda: value(client, "answers_total", **labels) == 1)
        assert value(client, "stage_seconds_sum", stage="read_text") == 9
        assert value(client, "stage_seconds_sum", stage="ground") == 2


def test_fallbacks_and_broken_streams_are_counted(tmp_path):
    def failing(call):
        raise EngineError("no")

    engine = ScriptedEngine(box_then("9.00", box="no idea"))
    with serving(runtime_with(engine, tmp_path)) as client:
        client.post("/v1/answer", json=ASK)
        client.post("/v1/locate", json=ASK)
        engine.script = failing
        client.post("/v1/answer", json=ASK | {"locator": "center", "stream": True})
        wait_until(lambda: value(client, "broken_streams_total", route="/v1/answer") == 1)
        assert value(client, "fallbacks_total", code="unreadable_box") == 2


def test_the_queues_and_their_refusals_show(tmp_path):
    engine = GatedEngine(0)
    with serving(runtime_with(engine, tmp_path, max_requests=1)) as client:
        for _ in range(2):
            submit(client, upload_scans(client, 1))
        wait_until(lambda: engine.waiting)
        with client.stream("POST", "/v1/answer", json=ASK | {"stream": True}):
            client.post("/v1/answer", json=ASK)
            assert value(client, "requests_total", route="/v1/answer", status="429") == 1
            assert (value(client, "active_requests"), value(client, "held_pixels")) == (1, 307_200)
            assert [value(client, "jobs", status=each) for each in ("queued", "running")] == [1, 1]


def test_a_caller_cannot_make_up_labels(tmp_path):
    with serving(runtime_with(ScriptedEngine(), tmp_path)) as client:
        for path in ("/secret", "/v1/jobs/secret", "/v1/models/secret?secret=1"):
            client.get(path)
        client.request("PURGE", "/health")
        text = client.get("/metrics").text
    assert 'route="/v1/jobs/{job_id}"' in text
    assert "secret" not in text
    assert "PURGE" not in text
