from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.models.errors import EngineUnavailable


class Mortal(ScriptedEngine):
    is_dead = False

    async def check(self):
        if self.is_dead:
            raise EngineUnavailable("The engine has died.")


def test_a_dead_engine_fails_readiness_but_not_health(tmp_path):
    with serving(runtime_with(engine := Mortal(), tmp_path)) as client:
        assert client.get("/ready").status_code == 200
        engine.is_dead = True
        ready = client.get("/ready")
        assert client.get("/health").status_code == 200
    assert (ready.status_code, ready.headers["retry-after"]) == (503, "2")
    assert ready.json()["error"]["message"] == "The engine has died."


def test_monitors_may_ask_with_head(tmp_path):
    with serving(runtime_with(ScriptedEngine(), tmp_path)) as client:
        assert [client.head(path).status_code for path in ("/health", "/ready")] == [200, 200]


def test_a_key_from_a_file_works_without_its_line_break(tmp_path):
    with serving(runtime_with(ScriptedEngine(), tmp_path, api_key="key\n")) as client:
        assert client.get("/v1/models", headers={"Authorization": "Bearer key"}).status_code == 200
