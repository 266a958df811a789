import socket

import pytest
from fastapi import APIRouter

from support.pictures import as_url, noise
from support.scripted import ScriptedEngine
from support.serving import Lent, runtime_with, serving, wait_until
from viscot.server.http import app, gate
from viscot.server.http.bodies import InteractiveRoute

ASK = {"image": as_url(noise()), "question": "Total?"}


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


def test_a_body_that_stalls_gives_up_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "STALL_SECONDS", 0.1)
    runtime = runtime_with(ScriptedEngine(delay=0.2), tmp_path)
    with serving(runtime) as client:
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as caller:
            caller.sendall(b"POST /v1/answer HTTP/1.1\r\nHost: localhost\r\n")
            caller.sendall(b"Content-Length: 9\r\n\r\n{")
            assert caller.recv(100).startswith(b"HTTP/1.1 408")
        wait_until(lambda: runtime.resources.traffic.active == 0)
        assert client.post("/v1/answer", json=ASK).status_code == 200  # a slow model is no stall


@pytest.fixture(scope="module")
def tiny_server(tiny_viscot, tmp_path_factory):
    with serving(runtime_with(Lent(tiny_viscot), tmp_path_factory.mktemp("data"))) as client:
        yield client


@pytest.mark.parametrize("size", [(1, 1), (26, 28), (1093, 5), (10000, 20), (20, 10000)])
@pytest.mark.parametrize("locator", ["generate", "attention", "center", "random"])
def test_specks_and_slivers_are_answered(tiny_server, size, locator):
    fields = {"question": "Total?", "locator": locator, "max_tokens": 2, "seed": 0}
    fields |= {"image": as_url(noise(*size)), "include": ["crop", "overlay"]}
    response = tiny_server.post("/v1/answer", json=fields)
    assert response.status_code == 200, response.text
    for step in response.json()["steps"]:
        x0, y0, x1, y1 = step["region"]
        assert 0 <= x0 < x1 <= size[0]
        assert 0 <= y0 < y1 <= size[1]


def test_a_new_route_that_declares_itself_interactive_is_held_to_the_limit(tmp_path, monkeypatch):
    router = APIRouter(route_class=InteractiveRoute)
    runtime = runtime_with(ScriptedEngine(), tmp_path)
    router.post("/v1/new/{name}")(lambda: runtime.resources.traffic.active)
    monkeypatch.setattr(app, "ROUTERS", [*app.ROUTERS, router])
    with serving(runtime) as client:
        assert client.post("/v1/new/a").json() == 1
