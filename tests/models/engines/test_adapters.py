"""LoRA on the embedded engine, against peft's own output."""

import asyncio
import copy
import json
import shutil
from dataclasses import replace

import peft
import pytest
import torch

from support.pictures import noise
from support.reference import greedy_logprobs
from support.tiny_families import write_tiny_model
from viscot.models.engine import Decoding, Message, Picture, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.engines.embedded.adapters import Adapters
from viscot.models.errors import EngineUnavailable

SIX = Decoding(max_tokens=6)
LANGUAGE = r".*language_model.*_proj"


def greedy(model, inputs):
    return pytest.approx(greedy_logprobs(model, inputs), abs=2e-3)


class Tiny:
    def __init__(self, folder):
        self.reference, self.processor = write_tiny_model("internvl", folder)
        self.engine = load_engine(EngineSpec(folder, str(folder), "transformers", "cpu"))

    def tune(self, folder, seed=0, **options):
        """Saves an adapter with random weights, and returns peft's model."""
        torch.manual_seed(seed)
        options = {"target_modules": LANGUAGE, "r": 4, "init_lora_weights": False} | options
        tuned = peft.get_peft_model(copy.deepcopy(self.reference), peft.LoraConfig(**options))
        tuned.save_pretrained(folder)
        return tuned.eval()

    def expected(self, model, image):
        content = [{"type": "image"}, {"type": "text", "text": "What?"}]
        text = self.processor.apply_chat_template([{"role": "user", "content": content}])
        view = self.engine.family.view(image, "low")
        return greedy(model, self.processor(text=text, images=view, return_tensors="pt"))

    async def ask(self, image, adapter):
        messages = [Message.user(Picture(image), "What?")]
        return await complete(self.engine, messages, replace(SIX, adapter=adapter))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("checkpoint"))


def logprobs(completion):
    return [token.logprob for token in completion.tokens]


async def test_adapters_in_one_batch_each_give_what_peft_gives(tiny, tmp_path):
    patterned = {"rank_pattern": {"v_proj": 2}, "alpha_pattern": {r"1\.mlp\.up_proj": 32}}
    models = {
        tmp_path / "a": tiny.tune(tmp_path / "a"),
        None: tiny.reference,
        tmp_path / "b": tiny.tune(tmp_path / "b", seed=1, use_rslora=True, **patterned),
    }
    image, adapters = noise(seed=1), [*models, *models]

    replies = await asyncio.gather(*(tiny.ask(image, adapter) for adapter in adapters))

    for adapter, reply in zip(adapters, replies, strict=True):
        assert logprobs(reply) == tiny.expected(models[adapter], image)
    assert len({round(reply.logprob, 1) for reply in replies}) == 3


async def test_an_adapter_applies_to_its_own_rows_of_joined_layers(tmp_path):
    reference, tokenizer = write_tiny_model("llama", tmp_path)
    engine = load_engine(EngineSpec(tmp_path, str(tmp_path), "transformers", "cpu"))
    config = peft.LoraConfig(target_modules="all-linear", r=4, init_lora_weights=False)
    tuned = peft.get_peft_model(copy.deepcopy(reference), config).eval()
    tuned.save_pretrained(tmp_path / "a")
    models = {None: reference, tmp_path / "a": tuned}

    replies = await asyncio.gather(
        *(complete(engine, [Message.user("Hi")], replace(SIX, adapter=each)) for each in models)
    )

    inputs = tokenizer.apply_chat_template([{"role": "user", "content": "Hi"}], return_tensors="pt")
    assert list(map(logprobs, replies)) == [greedy(model, inputs) for model in models.values()]


async def test_an_adapter_shares_image_features_but_no_prefix(tiny, tmp_path):
    tiny.tune(tmp_path)
    image = noise(seed=2)
    await tiny.ask(image, None)
    encoded = tiny.engine.network.vision.nbytes

    cold, warm = await tiny.ask(image, tmp_path), await tiny.ask(image, tmp_path)

    assert (cold.usage.cached_tokens, warm.usage.cached_tokens) == (0, warm.usage.prompt_tokens - 1)
    assert tiny.engine.network.vision.nbytes == encoded


async def test_a_new_adapter_in_a_deleted_ones_folder_is_not_taken_for_it(tiny, tmp_path):
    folder, image = tmp_path / "adapter", noise(seed=3)
    tiny.tune(folder)
    await tiny.ask(image, folder)
    shutil.rmtree(folder)
    with pytest.raises(EngineUnavailable, match="No such file"):
        await tiny.ask(image, folder)

    tuned = tiny.tune(folder, seed=5)
    assert logprobs(await tiny.ask(image, folder)) == tiny.expected(tuned, image)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"target_modules": ["q_proj"]}, "vision_tower.* is not a LoRA factor"),
        ({"target_modules": ["embed_tokens"]}, "embed_tokens.* is not a LoRA factor"),
        ({"use_dora": True}, "sets use_dora"),
        ({"modules_to_save": ["multi_modal_projector"]}, "sets modules_to_save"),
        ({"init_lora_weights": "pissa"}, "sets init_lora_weights"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
async def test_an_adapter_that_would_apply_in_part_is_refused(tiny, tmp_path, options, reason):
    tiny.tune(tmp_path, **options)
    with pytest.raises(EngineUnavailable, match=reason):
        await tiny.ask(noise(), tmp_path)


async def test_another_kind_of_adapter_is_refused(tiny, tmp_path):
    tiny.tune(tmp_path)
    (tmp_path / "adapter_config.json").write_text(json.dumps({"peft_type": "IA3"}))
    with pytest.raises(EngineUnavailable, match="not a LoRA adapter"):
        await tiny.ask(noise(), tmp_path)


def test_loaded_adapters_stay_within_their_bytes(tiny, tmp_path):
    tiny.tune(tmp_path / "0")
    size = tiny.engine.adapters.load(tmp_path / "0").nbytes
    adapters = Adapters(tiny.engine.model, max_bytes=2 * size)
    for name in "123":
        latest = adapters.load(shutil.copytree(tmp_path / "0", tmp_path / name))
    assert adapters.nbytes == 2 * size
    assert adapters.load(tmp_path / "3") is latest
