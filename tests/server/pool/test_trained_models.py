import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from support.made import made
from support.scripted import ScriptedEngine
from support.serving import runtime_with
from viscot.models.engine import Capability, Decoding, Message, complete
from viscot.models.errors import EngineUnavailable, InputError
from viscot.models.families import family_of
from viscot.server.pool import trained_models

ABLE = (Capability.IMAGES, Capability.ATTENTION, Capability.ADAPTERS)
HELLO = [Message.user("Hello?")]


def engine_called(name="scripted", revision=None, capabilities=ABLE, **fields):
    engine = ScriptedEngine(capabilities=capabilities, **fields)
    engine.name, engine.revision = name, revision
    return engine


def add(runtime, tmp_path, name, *parts, base=None, **fields):
    base = base or runtime.resources.pool.served.loaded.engine.name
    runtime.resources.pool.catalog.add(
        made(tmp_path / name, *parts), name, base=base, job=name, **fields
    )
    return runtime.resources.pool.catalog.get(name)


async def say(model):
    return (await complete(model.engine, HELLO, Decoding())).text


async def test_an_adapter_is_served_under_its_own_name_and_leaves_the_base_alone(tmp_path):
    engine = engine_called()
    runtime = runtime_with(engine, tmp_path)
    entry = add(runtime, tmp_path, "tuned", "adapter")

    model = await runtime.resources.pool.model("tuned")
    await say(model)
    await say(await runtime.resources.pool.model())

    assert model.engine.name == "tuned"
    assert [call.decoding.adapter for call in engine.calls] == [entry.adapter, None]


@pytest.mark.parametrize("dialect", [None, "viscot"])
async def test_a_smolvlm_that_learnt_to_write_boxes_keeps_its_prompts(tmp_path, dialect):
    runtime = runtime_with(engine_called(family=family_of({"model_type": "smolvlm"})), tmp_path)
    add(runtime, tmp_path, "tuned", "adapter", writes_boxes=True, dialect=dialect)
    model, base = await runtime.resources.pool.model("tuned"), await runtime.resources.pool.model()
    assert model == replace(base, engine=model.engine, writes_boxes=True) != base


async def test_a_calibration_of_a_deleted_model_is_served_after_a_restart(tmp_path):
    runtime = runtime_with(engine_called(), tmp_path)
    add(runtime, tmp_path, "tuned", "adapter", dialect="qwen2-vl")
    add(runtime, tmp_path, "both", "calibration", base="tuned")
    runtime.resources.pool.catalog.delete("tuned")

    model = await runtime_with(engine_called(), tmp_path).resources.pool.model("both")

    assert (model.calibration.heads, model.dialect.name) == (((1, 0),), "qwen2-vl")
    assert (model.engine.adapter / "adapter_model.safetensors").read_text() == "tuned"


@pytest.mark.parametrize(
    ("part", "now", "reason"),
    [
        ("adapter", {"name": "other"}, "made for scripted, and this server has other"),
        ("adapter", {"capabilities": ()}, "takes none"),
        ("calibration", {"capabilities": ()}, "needs the transformers engine"),
    ],
)
async def test_a_model_that_the_served_one_cannot_carry_is_refused(tmp_path, part, now, reason):
    add(runtime_with(engine_called(), tmp_path), tmp_path, "mine", part)
    with pytest.raises(InputError, match=reason):
        await runtime_with(engine_called(**now), tmp_path).resources.pool.model("mine")


async def test_another_revision_of_the_base_will_do_only_with_the_same_weights(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    first, new_readme, retrained = (digit * 40 for digit in "123")
    for revision, blob in {first: "a", new_readme: "a", retrained: "b"}.items():
        folder = tmp_path / "hub" / "models--org--base" / "snapshots" / revision
        folder.mkdir(parents=True)
        (folder / "config.json").touch()
        (tmp_path / blob).touch()
        (folder / "model.safetensors").symlink_to(tmp_path / blob)
    add(runtime_with(engine_called("org/base", first), tmp_path), tmp_path, "tuned", "adapter")

    for engine in (
        engine_called("org/base", new_readme),
        engine_called(str(folder.parent / first)),
    ):
        assert await runtime_with(engine, tmp_path).resources.pool.model("tuned")
    (folder.parent / first / "model.safetensors").unlink()
    with pytest.raises(InputError, match=f"revision {first} of org/base"):
        await runtime_with(engine_called("org/base", retrained), tmp_path).resources.pool.model(
            "tuned"
        )


class Loaded(ScriptedEngine):
    """Says what its folder's weights say."""

    def __init__(self, spec):
        self.weights = (Path(spec.model) / "model.safetensors").read_text()
        super().__init__(lambda call: f"{self.weights} it is", delay=0.005)
        self.is_closed = False

    async def close(self):
        assert not self.running
        self.is_closed = True


@pytest.fixture
def loads(monkeypatch):
    loads = []

    def load(spec):
        assert sum(not engine.is_closed for engine in loads) < trained_models.MAX_CHECKPOINTS
        loads.append(Loaded(spec))
        return loads[-1]

    monkeypatch.setattr(trained_models, "load_engine", load)
    return loads


async def test_a_whole_checkpoint_loads_once_at_first_use_whatever_is_served(tmp_path, loads):
    runtime = runtime_with(engine_called(), tmp_path)
    add(runtime, tmp_path, "whole", "checkpoint", base="another")
    add(runtime, tmp_path, "calibrated", "calibration", base="whole")
    assert loads == []

    models = await asyncio.gather(
        *map(runtime.resources.pool.model, ["whole", "calibrated", "whole"])
    )
    assert {await say(model) for model in models} == {"whole it is"}
    for name, is_closed in (("whole", False), ("calibrated", True)):
        runtime.resources.pool.catalog.delete(name)
        await runtime.resources.pool.trained.unload_deleted()
        assert [engine.is_closed for engine in loads] == [is_closed]


@pytest.mark.parametrize("room", [1, 2])
async def test_more_checkpoints_than_there_is_room_for_take_turns(
    tmp_path, loads, monkeypatch, room
):
    monkeypatch.setattr(trained_models, "MAX_CHECKPOINTS", room)
    runtime, names = runtime_with(engine_called(), tmp_path), ["a", "b", "c", "d"]
    for name in names:
        add(runtime, tmp_path, name, "checkpoint")
    models = [await runtime.resources.pool.model(name) for name in names]

    texts = await asyncio.gather(*map(say, models * 3))

    assert texts == [f"{name} it is" for name in names] * 3


async def test_a_caller_who_leaves_during_a_load_does_not_pin_the_engine(tmp_path, loads):
    runtime = runtime_with(engine_called(), tmp_path)
    add(runtime, tmp_path, "whole", "checkpoint")
    leaving = asyncio.create_task(runtime.resources.pool.model("whole"))
    while not (loads or leaving.done()):
        await asyncio.sleep(0)
    leaving.cancel()

    await asyncio.wait_for(runtime.resources.pool.trained.shelf.keep_only(set()), 60)

    assert [engine.is_closed for engine in loads] == [True]


async def test_a_checkpoint_given_as_the_served_model_is_not_loaded_again(tmp_path, loads):
    entry = add(runtime_with(engine_called(), tmp_path), tmp_path, "whole", "checkpoint")
    runtime = runtime_with(engine_called(str(entry.checkpoint)), tmp_path)
    assert (await say(await runtime.resources.pool.model("whole")), loads) == ("9.00", [])
    with pytest.raises(InputError, match="started with"):
        runtime.resources.pool.catalog.delete("whole")


async def test_a_checkpoint_that_cannot_load_fails_only_its_own_requests(tmp_path, loads):
    runtime = runtime_with(engine_called(), tmp_path)
    (add(runtime, tmp_path, "broken", "checkpoint").checkpoint / "model.safetensors").unlink()
    add(runtime, tmp_path, "sound", "checkpoint")
    with pytest.raises(EngineUnavailable, match="Could not load broken"):
        await runtime.resources.pool.model("broken")
    assert await say(await runtime.resources.pool.model("sound")) == "sound it is"
