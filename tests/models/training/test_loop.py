import pytest
from accelerate.state import AcceleratorState
from transformers import TrainingArguments

from support.tiny_parts import colour_plan
from viscot.models.training import loop
from viscot.models.training.plan import Stepped, read_event


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    gpus = {"bf16": True, "activation_checkpointing": True}
    monkeypatch.setattr(loop, "TrainingArguments", lambda **own: TrainingArguments(**own | gpus))
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.parametrize("tuned", ["lora", "full", "projector"])
def test_it_learns_in_bfloat16_and_goes_back_through_no_frozen_tower(
    tuned, as_on_a_gpu, tmp_path, monkeypatch
):
    has_gradient, load = set(), loop.load

    def watched(*arguments):
        model = load(*arguments)
        norm = model.model.vision_model.post_layernorm
        norm.register_forward_hook(lambda _, __, output: has_gradient.add(output.requires_grad))
        return model

    monkeypatch.setattr(loop, "load", watched)
    plan = colour_plan("smolvlm", tmp_path, tuned=tuned, steps=3, on_cpu=True)
    plan.folder.mkdir()
    plan.file.write_text(plan.model_dump_json())

    loop.run(plan.file)

    events = map(read_event, plan.events.read_text().splitlines())
    losses = [event.loss for event in events if isinstance(event, Stepped)]
    assert losses[-1] < losses[0] and any(plan.result.glob("*.safetensors"))
    assert has_gradient == {tuned == "full"}
