"""The real application on a real uvicorn, around whichever engine a test brings."""

import json
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from support.detecting import ScriptedDetector
from support.labels import SpellingEncoder
from support.reading import ScriptedOcr
from support.reranking import KnowingQuoter, SpellingReranker
from viscot.pipelines.visual_cot import VisionModel
from viscot.server.http.app import create_app
from viscot.server.pool import roles
from viscot.server.pool.slots import Slot
from viscot.server.runtime import Runtime
from viscot.server.settings import Settings


def loaded(value):
    """A slot that holds `value`."""
    slot = Slot(lambda: value, name="a test's model", setting="--model")
    slot.start().result()
    return slot


class Lent:
    """An engine that outlives the server it is lent to."""

    def __init__(self, engine):
        self._engine = engine

    def __getattr__(self, name):
        return getattr(self._engine, name)

    async def close(self):
        pass


def runtime_with(engine, data_dir, page="", things=None, **settings):
    """OCR reads `page` on every image, and the detector sees `things` (see ScriptedDetector)."""
    runtime = Runtime(Settings(data_dir=data_dir, **{"job_retry_seconds": 0} | settings))
    runtime.resources.pool.served = loaded(
        VisionModel.of(engine, runtime.resources.settings.dialect)
    )
    runtime.resources.pool.slots[roles.ocr] = loaded(ScriptedOcr(page))
    runtime.resources.pool.slots[roles.detector] = loaded(ScriptedDetector(things))
    runtime.resources.pool.slots[roles.label_encoder] = loaded(SpellingEncoder())
    runtime.resources.pool.slots[roles.reranker] = loaded(SpellingReranker())
    runtime.resources.pool.slots[roles.quoter] = loaded(KnowingQuoter())
    return runtime


@contextmanager
def in_background(app):
    """Serve on a free loopback port for the length of the block. Yields the URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        while not server.started:
            assert thread.is_alive(), "the server did not start"
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(runtime):
    """Yields an httpx client for the server."""
    with (
        in_background(create_app(runtime)) as url,
        httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
    ):
        yield client


def wait_until(condition, seconds=30):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def events_of(response):
    """The (name, data) pairs of a finished stream."""
    assert response.headers["content-type"].startswith("text/event-stream"), response.text
    events = []
    for block in response.text.split("\n\n"):
        fields = dict(line.split(": ", 1) for line in block.split("\n") if line)
        if "data" in fields:
            events.append((fields.get("event"), json.loads(fields["data"])))
    return events
