import pytest

from support.scripted import ScriptedEngine
from support.serving import runtime_with
from viscot.models.errors import EngineUnavailable
from viscot.server.pool import judge_roles
from viscot.server.pool.judge_roles import judge_for


@pytest.fixture
def specs(monkeypatch):
    specs = []
    monkeypatch.setattr(
        judge_roles, "load_engine", lambda spec: specs.append(spec) or ScriptedEngine()
    )
    return specs


async def test_the_judge_loads_once_at_first_use_and_gets_only_its_own_key(specs, tmp_path):
    served = {"engine_url": "http://127.0.0.1:1/v1", "engine_api_key": "secret"}
    judge = {"judge": "grader", "judge_url": "http://127.0.0.1:2/v1"}
    pool = runtime_with(ScriptedEngine(), tmp_path, **served, **judge).resources.pool
    assert (await judge_for(pool, False), specs) == (None, [])
    assert await judge_for(pool, None) is await judge_for(pool, True)
    assert [(s.kind, s.model, s.url, s.api_key) for s in specs] == [
        ("openai", *judge.values(), None)
    ]


async def test_the_served_model_can_judge_without_a_second_copy(specs, tmp_path):
    engine = ScriptedEngine()
    assert (
        await judge_for(runtime_with(engine, tmp_path, judge="served").resources.pool, None)
        is engine
    )
    assert specs == []


async def test_a_judge_that_cannot_load_names_its_setting(monkeypatch, tmp_path):
    def missing(spec):
        raise OSError("No such folder.")

    monkeypatch.setattr(judge_roles, "load_engine", missing)
    with pytest.raises(EngineUnavailable, match=r"grader: No such folder.*--judge"):
        await judge_for(
            runtime_with(ScriptedEngine(), tmp_path, judge="grader").resources.pool, None
        )
