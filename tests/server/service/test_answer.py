"""The services work without the application: these tests open no socket."""

import socket
import subprocess
import sys

import pytest

from support.pictures import as_url, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with
from viscot.models.errors import InputError
from viscot.server.schemas.answer import AnswerRequest, LocateRequest
from viscot.server.service.answer import answer, locate
from viscot.server.service.events import result_in

ASK = {"image": as_url(noise(1000, 1000)), "question": "Total?"}


@pytest.fixture
async def resources(tmp_path, monkeypatch):
    for name in ("bind", "connect"):
        monkeypatch.setattr(socket.socket, name, None, raising=False)
    runtime = runtime_with(ScriptedEngine(), tmp_path)
    yield runtime.resources
    await runtime.close()


async def test_a_question_is_answered(resources):
    reply = await result_in(answer(AnswerRequest(**ASK), resources))
    assert (reply.answer, reply.steps[0].box) == ("9.00", (500, 500, 600, 550))


async def test_a_stream_has_the_step_the_text_and_the_result_in_that_order(resources):
    events = answer(AnswerRequest(**ASK, stream=True), resources)
    assert [name async for name, _ in events] == ["step", "token", "result"]


async def test_bad_input_is_the_products_own_error(resources):
    with pytest.raises(InputError, match="never a path"):
        await locate(LocateRequest(**ASK | {"image": "/etc/hostname"}), resources)


def test_services_and_jobs_load_no_web_framework():
    code = (
        "import sys, viscot.server.service.chat, viscot.server.service.infill;"
        "import viscot.server.runtime, viscot.server.jobs.queue;"
        "print({'fastapi', 'starlette', 'uvicorn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
