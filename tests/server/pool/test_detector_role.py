import pytest

from support.detecting import ScriptedDetector
from support.scripted import ScriptedEngine
from support.serving import runtime_with
from viscot.server.pool import gpu_budget, roles


@pytest.mark.parametrize(
    ("settings", "name", "device"),
    [
        ({}, None, None),
        ({"detector": "org/finder", "infill_device": "cuda:1"}, "org/finder", "cuda:1"),
        ({"infill_gpu_share": 0}, None, "cpu"),
    ],
)
async def test_the_detector_loads_once_at_need_and_where_there_is_room(
    settings, name, device, tmp_path, monkeypatch
):
    loads = []
    monkeypatch.setenv("VISCOT_ENGINE", "vllm")
    monkeypatch.setattr(gpu_budget, "card_bytes", lambda: None)
    monkeypatch.setattr(
        roles, "load_detector", lambda *how: loads.append(how) or ScriptedDetector()
    )
    resources = runtime_with(ScriptedEngine(), tmp_path, **settings).resources
    del resources.pool.slots[roles.detector]
    aids = resources.aids()
    assert not loads
    assert await aids.detector() is await aids.detector()
    assert loads == [(name, device)]
