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
