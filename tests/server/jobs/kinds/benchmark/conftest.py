from contextlib import contextmanager

import pytest

from support.labelled import (
    receipts,
    short_sighted,
)
from support.scripted import ScriptedEngine
from support.serving import loaded, runtime_with, serving
from viscot.server.pool import judge_roles


@pytest.fixture
def data(tmp_path):
    return receipts(tmp_path / "in" / "receipts.jsonl")


@pytest.fixture
def server(tmp_path):
    @contextmanager
    def start(engine=None, judge=None, **settings):
        engine, settings["judge"] = engine or ScriptedEngine(short_sighted), judge and "judge"
        runtime = runtime_with(engine, tmp_path / "data", data_root=[tmp_path], **settings)
        runtime.resources.pool.slots[judge_roles.judge] = loaded(ScriptedEngine(judge))
        with serving(runtime) as client:
            yield client

    return start
