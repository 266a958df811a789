import asyncio
import gc
import weakref

import pytest

from support.jobs import GatedEngine
from support.pictures import as_url, encoded, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving, wait_until
from viscot.models.errors import EngineError
from viscot.pipelines.pages.decoder import read_page
from viscot.server.service.pixel_budget import PixelBudget

PIXELS = 640 * 480
ASK = {"image": as_url(noise()), "question": "Total?", "locator": "center"}


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_decoder_that_outlasts_its_request_still_counts():
    budget = PixelBudget(100)
    with budget.decoding() as claim:
        with budget.for_request():
            budget.take(claim, 60)
        assert budget.held == 60
    assert budget.held == 0


def chat(images):
    parts = [{"type": "image_url", "image_url": ASK["image"]}] * images
    return {"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": "Total?"}]}]}


def test_past_the_budget_a_caller_is_told_to_come_back_until_another_leaves(tmp_path):
    engine = ScriptedEngine(delay=3600)  # it keeps every image that it was shown
    runtime = runtime_with(engine, tmp_path, max_held_pixels=2 * PIXELS)
    with serving(runtime) as client:
        with client.stream("POST", "/v1/answer", json=ASK | {"stream": True}):
            refused = client.post("/v1/chat/completions", json=chat(2))
            wait_until(lambda: runtime.resources.images.budget.held == PIXELS)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
        wait_until(lambda: runtime.resources.images.budget.held == 0)
        engine.delay = 0
        assert client.post("/v1/chat/completions", json=chat(2)).status_code == 200


def test_a_request_that_could_never_fit_is_not_told_to_come_back(tmp_path):
    runtime = runtime_with(ScriptedEngine(), tmp_path, max_held_pixels=2 * PIXELS)
    with serving(runtime) as client:
        responses = [
            client.post("/v1/chat/completions", json=chat(3)),
            client.post("/v1/answer", json=ASK | {"image": as_url(encoded(noise(), "PDF"))}),
        ]
    assert [each.status_code for each in responses] == [413, 413]
    assert "limit of 614,400 pixels" in responses[0].json()["error"]["message"]


def test_pixels_are_given_back_however_a_request_ends(tmp_path):
    def script(call):
        raise EngineError("no") if "Fail" in call.text else KeyError("a fault")

    runtime = runtime_with(ScriptedEngine(script), tmp_path, max_held_pixels=PIXELS)
    endings = [
        ({"question": "Fail?"}, 502),
        ({"question": "Fail?", "stream": True}, 200),
        ({}, 500),
        ({"box": [900, 900, 910, 910]}, 400),
        ({"image": as_url(encoded(noise(), "JPEG")[:-500])}, 400),
    ]
    with serving(runtime) as client:
        for fields, status in endings:
            assert client.post("/v1/answer", json=ASK | fields).status_code == status
            wait_until(lambda: runtime.resources.images.budget.held == 0)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "GIF", "HEIF"])
async def test_an_album_that_is_read_in_turn_counts_one_image_at_a_time(
    tmp_path, no_collector, format
):
    images = runtime_with(ScriptedEngine(), tmp_path, max_held_pixels=64 * 48).resources.images
    with images.budget.for_request():
        for _ in range(3):
            page = await images.read(as_url(encoded(noise(64, 48), format)))
            assert images.budget.held == 64 * 48
            del page
            await asyncio.to_thread(wait_until, lambda: images.budget.held == 0)


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"box": [900, 900, 910, 910]}])
def test_an_image_is_freed_with_its_request_and_not_by_a_later_collection(
    tmp_path, monkeypatch, no_collector, fields
):
    alive = weakref.WeakValueDictionary()

    def reading(*arguments):
        page = read_page(*arguments)
        alive["image"] = page.image
        return page

    monkeypatch.setattr("viscot.server.service.images.read_page", reading)
    with serving(runtime_with(GatedEngine(), tmp_path)) as client:
        client.post("/v1/answer", json=ASK | fields)
        wait_until(lambda: not alive, 10)
