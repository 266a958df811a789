import pytest

from support.pictures import as_url, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.models.errors import InputError
from viscot.server.serving import serve
from viscot.server.settings import Settings

ASK = {"image": as_url(noise()), "question": "Total?"}


def test_with_a_key_only_health_and_readiness_are_open(tmp_path):
    with serving(runtime_with(ScriptedEngine(), tmp_path, api_key="sesame")) as client:
        assert [client.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
        for offered, status in ((b"", 401), (b"Bearer \xe9", 401), (b"bearer sesame", 200)):
            response = client.post("/v1/answer", json=ASK, headers={"authorization": offered})
            assert response.status_code == status


def test_listening_beyond_loopback_needs_a_key_or_a_flag(monkeypatch):
    started = []
    monkeypatch.setattr("uvicorn.run", lambda app, host, port: started.append(host))
    with pytest.raises(InputError, match="--api-key"):
        serve(Settings(host="0.0.0.0"))
    for settings in ({"api_key": "k"}, {"allow_no_key": True}):
        serve(Settings(host="0.0.0.0", **settings))
    assert len(started) == 2


def test_a_body_or_an_image_past_its_limit_is_a_413(tmp_path):
    runtime = runtime_with(ScriptedEngine(), tmp_path, max_body_mb=1, max_pixels=1000)
    with serving(runtime) as client:
        declared = client.post("/v1/answer", files={"image": b"x" * (2 << 20)})
        chunked = client.post("/v1/answer", content=iter([b"x" * (1 << 20), b"x"]))
        pixels = client.post("/v1/answer", json=ASK)
    assert [each.status_code for each in (declared, chunked, pixels)] == [413] * 3
    assert "limit of 1 MB" in chunked.json()["error"]["message"]
    assert "640 × 480" in pixels.json()["error"]["message"]


def test_past_the_limit_of_requests_a_caller_is_told_to_come_back(tmp_path):
    runtime = runtime_with(ScriptedEngine(delay=3600), tmp_path, max_requests=1)
    first = ASK | {"locator": "center", "stream": True}
    with serving(runtime) as client, client.stream("POST", "/v1/answer", json=first):
        second = client.post("/v1/answer", json=ASK)
        assert client.get("/health").status_code == 200
    assert (second.status_code, second.headers["retry-after"]) == (429, "2")
