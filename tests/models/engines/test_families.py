"""The embedded engine's packed attention and caches, against transformers' own `generate`."""

import asyncio

import pytest
import torch

from support.pictures import noise
from support.reference import greedy_logprobs
from support.tiny_families import VISION_FAMILIES, write_tiny_model
from viscot.models.engine import Decoding, Message, Picture, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.errors import InputError
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, VisionModel, ask

SIX = Decoding(max_tokens=6)


def build(family, folder):
    reference, processor = write_tiny_model(family, folder)
    return load_engine(EngineSpec(folder, str(folder), "transformers", "cpu")), reference, processor


@pytest.fixture(scope="module", params=VISION_FAMILIES)
def tiny(request, tmp_path_factory):
    engine, reference, processor = build(request.param, tmp_path_factory.mktemp("checkpoint"))
    assert engine.family.name == request.param
    return engine, reference, processor


def expected(tiny, pictures, question):
    engine, reference, processor = tiny
    text = "<image>" * len(pictures) + question
    if processor.chat_template:
        content = [{"type": "image"}] * len(pictures) + [{"type": "text", "text": question}]
        text = processor.apply_chat_template([{"role": "user", "content": content}])
    views = [engine.family.view(picture.image, picture.detail) for picture in pictures]
    inputs = processor(text=text, images=views, return_tensors="pt", add_special_tokens=False)
    return inputs["input_ids"].shape[1], greedy_logprobs(reference, inputs)


def logprobs(completion):
    return pytest.approx([token.logprob for token in completion.tokens], abs=2e-3)


async def test_cached_and_batched_prompts_give_what_transformers_gives(tiny):
    engine = tiny[0]
    whole, crop = Picture(noise(300, 200)), Picture(noise(150, 180, seed=1))
    prompts = [([whole], "What?"), ([whole, crop], "And in the crop?"), ([crop], "Why is that?")]

    replies = await asyncio.gather(
        *(complete(engine, [Message.user(*pictures, text)], SIX) for pictures, text in prompts)
    )

    for reply, prompt in zip(replies, prompts, strict=True):
        assert (reply.usage.prompt_tokens, logprobs(reply)) == expected(tiny, *prompt)
    if engine.family.causal_prompt:
        assert sum(reply.usage.cached_tokens for reply in replies) > replies[0].usage.image_tokens


async def test_high_detail_gives_what_transformers_gives(tiny):
    picture = Picture(noise(1000, 700), "high")
    reply = await complete(tiny[0], [Message.user(picture, "What?")], SIX)
    assert (reply.usage.prompt_tokens, logprobs(reply)) == expected(tiny, [picture], "What?")


@pytest.mark.parametrize("size", [(1, 1), (26, 28), (1093, 5), (10000, 20), (900, 1400)])
async def test_attention_has_a_cell_for_each_image_token_whatever_the_shape(tiny, size):
    decoding = Decoding(max_tokens=2, attention=True)
    reply = await complete(tiny[0], [Message.user(Picture(noise(*size)), "What?")], decoding)
    assert reply.attention.size == reply.usage.image_tokens
    assert 0 < reply.attention.sum() < 1


async def test_each_family_runs_both_passes_in_its_own_dialect(tiny):
    model, image, short = VisionModel.of(tiny[0]), noise(600, 500), Decoding(max_tokens=3)
    assert model.dialect.name == tiny[0].family.name

    writing = Options(locator="generate", decoding=short)
    written = await result_of(ask(model, image, "What?", writing), Answer)
    boxed = Options(box=Box(10, 10, 60, 60), decoding=short)
    given = await result_of(ask(model, image, "What?", boxed), Answer)

    # Random weights write any box at all, or none.
    assert written.steps or written.warnings[0].code == "unreadable_box"
    assert given.steps[0].region.width == model.dialect.least_crop
    assert given.usage.completion_tokens == 3


async def test_a_text_model_keeps_its_sliding_window_and_refuses_images(tmp_path):
    engine, reference, tokenizer = build("text", tmp_path)
    text = "A prompt that is a good deal longer than the window."
    inputs = tokenizer.apply_chat_template([{"role": "user", "content": text}], return_tensors="pt")

    with torch.no_grad():
        assert greedy_logprobs(reference, inputs) == logprobs(
            await complete(engine, [Message.user(text)], SIX)
        )
    with pytest.raises(InputError, match="text only"):
        await complete(engine, [Message.user(Picture(noise()), text)], SIX)


async def test_llamas_own_decoding_step_gives_what_transformers_gives(tmp_path):
    engine, reference, tokenizer = build("llama", tmp_path)
    texts = ["Short.", "A prompt that is a good deal longer.", "Short."]  # the last one borrows

    replies = await asyncio.gather(*(complete(engine, [Message.user(each)], SIX) for each in texts))

    for reply, text in zip(replies, texts, strict=True):
        chat = [{"role": "user", "content": text}]
        inputs = tokenizer.apply_chat_template(chat, return_tensors="pt")
        assert greedy_logprobs(reference, inputs) == logprobs(reply)
