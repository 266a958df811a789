import asyncio
import json
import re
import shutil
from contextlib import aclosing, contextmanager
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from support.pictures import noise
from support.scripted import with_sound_boxes
from support.tiny_families import write_tiny_model
from viscot.models.checkpoints import fetch
from viscot.models.engine import Completion, Decoding, Message, Picture, complete
from viscot.models.engines import EngineSpec, check_health, load_engine
from viscot.models.engines.embedded import attention
from viscot.models.engines.embedded.request import Request
from viscot.models.engines.prompts import load_processor, tile_layout
from viscot.models.errors import EngineDead, EngineError, EngineUnavailable, InputError
from viscot.models.views import View
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import Answer, Options, VisionModel, ask

HELLO = [Message.user("Hello")]


@contextmanager
def counting(module):
    calls = []
    hook = module.register_forward_hook(lambda *_: calls.append(1))
    try:
        yield calls
    finally:
        hook.remove()


async def zoomed(engine, image, question, box):
    options = Options(box=box, decoding=Decoding(max_tokens=4))
    return await result_of(ask(VisionModel.of(engine), image, question, options), Answer)


async def test_the_original_is_encoded_once_across_passes_and_questions(tiny_viscot):
    model, image = VisionModel.of(tiny_viscot), noise(seed=11)
    options = Options(locator="attention", max_zooms=1, decoding=Decoding(max_tokens=4))
    with counting(tiny_viscot.model.model.vision_tower) as calls:
        first = await result_of(ask(model, image, "What is it?", options), Answer)
        assert len(calls) == 2  # the original and the crop
        later = await zoomed(tiny_viscot, image.copy(), "And this?", Box(0, 0, 300, 300))
        assert len(calls) == 3  # only the new crop
    assert first.usage.cached_tokens > 16
    assert later.usage.cached_tokens > 16


def test_close_ups_are_laid_out_as_the_processor_lays_out_its_own_tiles(smolvlm):
    processor = load_processor(fetch(smolvlm.name), smolvlm.family)
    image = noise(1024, 512)
    own = processor(text="<image>", images=[image], size={"longest_edge": 1024})["input_ids"][0]
    view = View.of(Picture(image, tiles=((image, image),)), smolvlm.family, None)
    assert tile_layout(processor, view) == own


async def test_callers_who_send_one_image_at_once_share_its_encoding(tiny_viscot):
    turns = [[Message.user(Picture(noise(seed=77)), f"{n}?")] for n in range(4)]
    with counting(tiny_viscot.model.model.vision_tower) as calls:
        await asyncio.gather(*(complete(tiny_viscot, each, Decoding(2)) for each in turns))
    assert len(calls) == 1


async def test_caches_are_keyed_by_content(tiny_viscot):
    async def look(image, **decoding):
        messages = [Message.user(Picture(image), "What?")]
        return await complete(tiny_viscot, messages, Decoding(max_tokens=4, **decoding))

    image = noise(seed=12)
    cold, warm, salted = await look(image), await look(image), await look(image, cache_salt="x")
    image.paste("black", (0, 0, 320, 480))
    changed = await look(image)

    assert warm.usage.cached_tokens == warm.usage.prompt_tokens - 1
    assert warm.logprob == pytest.approx(cold.logprob, abs=1e-3)
    assert salted.usage.cached_tokens == 0
    assert changed.usage.cached_tokens < warm.usage.cached_tokens - 16
    assert changed.logprob != pytest.approx(cold.logprob, abs=1e-3)


@pytest.mark.parametrize("limit", [0, 100_000, 1_000_000])
async def test_caches_stay_within_their_bytes(original_llava, tmp_path, tiny_viscot, limit):
    spec = EngineSpec(tmp_path, str(original_llava), "transformers", "cpu", cache_bytes=limit)
    engine, box = load_engine(spec), Box(0, 0, 99, 99)
    for seed in range(8):
        answer = await zoomed(engine, noise(seed=seed), "What?", box)
        assert engine.network.vision.nbytes + engine.network.prefixes.nbytes <= limit
    assert answer.text == (await zoomed(tiny_viscot, noise(seed=7), "What?", box)).text
    await engine.close()


async def test_many_questions_on_one_page_store_it_once(original_llava, tmp_path):
    engine = load_engine(EngineSpec(tmp_path, str(original_llava), "transformers", "cpu"))
    page, prefixes = " ".join(map(str, range(100))), engine.network.prefixes

    async def about(question, **decoding):
        turns = [Message.user(f"{page} {question}")]
        return await complete(engine, turns, Decoding(3, **decoding))

    await about("Who?")
    one = prefixes.nbytes
    questions = ["When was it?", "When was that?", "Where?", "When was that, then?", "Who?"]
    warm = [await about(each) for each in questions]
    assert one < prefixes.nbytes < 1.5 * one
    for question, reply in zip(questions, warm, strict=True):
        cold = await about(question, cache_salt=question)
        assert reply.usage.cached_tokens > 100
        assert (reply.text, reply.logprob) == (cold.text, pytest.approx(cold.logprob, abs=1e-3))
    await engine.close()


async def test_viscot_writes_its_box_and_then_answers(tiny_viscot):
    model, options = with_sound_boxes(tiny_viscot), Options(decoding=Decoding(max_tokens=4))
    answer = await result_of(ask(model, noise(500, 500), "What?", options), Answer)
    [step] = answer.steps
    assert step.box == pytest.approx([500 * each for each in json.loads(step.raw)], abs=0.5)
    assert answer.usage.image_tokens == 3 * 16


@pytest.mark.parametrize("temperature", [0, 1])
async def test_drafts_save_steps_and_change_nothing(tiny_viscot, monkeypatch, temperature):
    turns = [Message.user("Count: one two three four five seven, one two three nine")]
    regex = "one two three four five six [a-z ]{12}"
    decoding = Decoding(temperature=temperature, regex=regex)
    monkeypatch.setattr("secrets.randbits", lambda bits: 1)
    steps, decode = [], tiny_viscot.network.decode
    monkeypatch.setattr(tiny_viscot.network, "decode", lambda *a: steps.append(1) or decode(*a))
    with monkeypatch.context() as patch:
        patch.setattr(Request, "draft", lambda self, most: [])
        plain = await complete(tiny_viscot, turns, replace(decoding, cache_salt=f"{temperature}"))
    assert len(steps) == len(plain.tokens)
    steps.clear()
    told = replace(decoding, cache_salt=f"told {temperature}", expected=plain.text[:20])
    drafted = await complete(tiny_viscot, turns, told)
    assert (drafted.text, drafted.usage.completion_tokens) == (plain.text, len(plain.tokens))
    assert drafted.logprob == pytest.approx(plain.logprob, abs=1e-3)
    assert len(steps) < len(plain.tokens)
    if not temperature:  # asked again, with its whole prompt in the cache
        first = len(steps)
        assert (await complete(tiny_viscot, turns, told)).text == plain.text
        assert len(steps) - first <= first


async def test_a_prompt_that_is_read_in_blocks_gives_the_same(tiny_viscot, monkeypatch):
    turns, replies = [Message.user("one two three four five six seven " * 4)], []
    for block in (5, 10_000):
        monkeypatch.setattr(attention, "_BLOCK", block)
        replies.append(await complete(tiny_viscot, turns, Decoding(6, cache_salt=f"{block}")))
    assert replies[0].text == replies[1].text
    assert replies[0].logprob == pytest.approx(replies[1].logprob, abs=1e-3)


async def test_deltas_add_up_to_the_completion(tiny_viscot):
    *deltas, last = [out async for out in tiny_viscot.generate(HELLO, Decoding(max_tokens=20))]
    assert isinstance(last, Completion)
    assert "".join(delta.text for delta in deltas) == last.text
    assert tuple(token for delta in deltas for token in delta.tokens) == last.tokens
    assert (last.finish_reason, last.usage.completion_tokens) == ("length", 20)


async def test_no_part_of_a_stop_string_is_streamed(tiny_viscot):
    decoding = Decoding(regex="one two three four", stop=("o thr",))
    *deltas, last = [output async for output in tiny_viscot.generate(HELLO, decoding)]
    assert "".join(delta.text for delta in deltas) == last.text == "one tw"
    assert last.finish_reason == "stop"


async def test_output_obeys_a_regex_or_a_schema(tiny_viscot):
    dated = await complete(tiny_viscot, HELLO, Decoding(regex=r"[0-9]{4}-[0-9]{2} é"))
    schema = {
        "type": "object",
        "properties": {"paid": {"type": "boolean"}},
        "required": ["paid"],
        "additionalProperties": False,
    }
    paid = await complete(tiny_viscot, HELLO, Decoding(json_schema=schema))
    assert re.fullmatch(r"\d{4}-\d\d é", dated.text)
    assert json.loads(paid.text) in ({"paid": True}, {"paid": False})


@pytest.mark.parametrize("decoding", [Decoding(regex="(a"), Decoding(json_schema={"type": "x"})])
async def test_a_format_that_cannot_be_enforced_is_bad_input(tiny_viscot, decoding):
    with pytest.raises(InputError, match="can't be enforced"):
        await complete(tiny_viscot, HELLO, decoding)


async def test_a_seed_fixes_the_sample_whatever_runs_beside_it(tiny_viscot):
    hot = Decoding(max_tokens=12, temperature=2)
    alone = await complete(tiny_viscot, HELLO, replace(hot, seed=1))
    together = await asyncio.gather(
        *(complete(tiny_viscot, HELLO, replace(hot, seed=seed)) for seed in (1, 2, -3))
    )
    assert together[0].text == alone.text
    assert len({each.text for each in together}) == 3


async def test_a_seeded_sample_is_the_same_to_the_last_bit_when_it_is_asked_again(smolvlm):
    turns = [Message.user(Picture(noise(seed=5)), "Tell a story about this.")]
    hot = Decoding(12, temperature=1, seed=3)
    cold, warm = [await complete(smolvlm, turns, hot) for _ in range(2)]
    assert cold.usage.cached_tokens < warm.usage.cached_tokens
    assert cold.tokens == warm.tokens


async def test_a_seeded_sample_counts_the_memory_of_the_prompt_that_it_read(
    tiny_viscot, monkeypatch
):
    held, decode = [], tiny_viscot.network.decode

    def watched(requests, drafts):
        held.append(requests[0].nbytes)
        return decode(requests, drafts)

    monkeypatch.setattr(tiny_viscot.network, "decode", watched)
    for _ in range(2):
        await complete(
            tiny_viscot, [Message.user("lent " * 50)], Decoding(1, temperature=1, seed=1)
        )
    assert held[0] > held[1] == 0


async def test_a_reply_that_goes_as_expected_takes_one_step_with_its_prompt(smolvlm):
    turns = [Message.user("What is the capital of France?\nGive a very brief answer.")]
    with counting(smolvlm.model.lm_head) as calls:
        reply = await complete(smolvlm, turns, Decoding(expected="Paris."))
    assert (reply.text.strip(), len(calls)) == ("Paris.", 1)


async def test_a_prompt_that_joins_a_running_reply_changes_neither(tiny_viscot):
    turns = [[Message.user(f"{n} and " * n)] for n in (1, 9, 20, 300)]
    calls = [(each, Decoding(9, cache_salt=salt)) for salt in "ab" for each in turns]
    together = await asyncio.gather(*(complete(tiny_viscot, *call) for call in calls[:4]))
    for call, reply in zip(calls[4:], together, strict=True):
        alone = await complete(tiny_viscot, *call)
        assert (reply.text, reply.logprob) == (alone.text, pytest.approx(alone.logprob, abs=1e-3))


async def test_a_tiny_top_p_leaves_only_the_likeliest_token(tiny_viscot):
    greedy = await complete(tiny_viscot, HELLO, Decoding(max_tokens=8, top_logprobs=3))
    narrow = await complete(tiny_viscot, HELLO, Decoding(8, temperature=2, top_p=1e-6))
    assert narrow.text == greedy.text
    for token in greedy.tokens:
        assert [each.logprob for each in token.alternatives][:1] == [token.logprob]
        assert len(token.alternatives) == 3


@pytest.mark.parametrize("narrow", [{"top_k": 1}, {"min_p": 1}])
async def test_top_k_and_min_p_narrow_the_sample(tiny_viscot, narrow):
    greedy = await complete(tiny_viscot, HELLO, Decoding(8))
    hot = Decoding(8, temperature=2, seed=1)
    assert (await complete(tiny_viscot, HELLO, hot)).text != greedy.text
    assert (await complete(tiny_viscot, HELLO, replace(hot, **narrow))).text == greedy.text


@pytest.mark.parametrize(
    ("penalty", "choices"),
    [
        ({}, "AAAAAA"),
        ({"presence_penalty": 20}, "ABAAAA"),
        ({"frequency_penalty": 20}, "ABABAB"),
        ({"repetition_penalty": 2}, "ABAAAA"),
    ],
)
async def test_a_bias_and_the_penalties_steer_greedy_decoding(tiny_viscot, penalty, choices):
    alone = [await complete(tiny_viscot, HELLO, Decoding(1, logit_bias={t: 100})) for t in (70, 71)]
    named = {each.tokens[0].text: name for each, name in zip(alone, "AB", strict=True)}
    reply = await complete(tiny_viscot, HELLO, Decoding(6, logit_bias={70: 100, 71: 90}, **penalty))
    assert "".join(named[token.text] for token in reply.tokens) == choices
    assert reply.tokens[0].logprob < -1  # the model's own, before the bias


async def test_a_bias_for_a_token_that_the_model_lacks_is_refused(tiny_viscot):
    with pytest.raises(InputError, match="token ids are from 0 to"):
        await complete(tiny_viscot, HELLO, Decoding(logit_bias={10**9: 1}))


async def test_closing_the_stream_stops_the_model(tiny_viscot):
    endless = Decoding(max_tokens=None, regex="[a-z]{5000}")
    async with aclosing(tiny_viscot.generate(HELLO, endless)) as outputs:
        await anext(outputs)
    await complete(tiny_viscot, HELLO, Decoding(max_tokens=2))
    with counting(tiny_viscot.model.lm_head) as calls:
        await complete(tiny_viscot, HELLO, Decoding(max_tokens=3))
        await asyncio.sleep(0.1)
    assert len(calls) == 3


@pytest.mark.parametrize("parts", [["7" * 3000], ["7" * 1900, *[Picture(noise())] * 8]])
async def test_a_prompt_past_the_context_is_bad_input(tiny_viscot, parts):
    with pytest.raises(InputError, match="context holds 2,048"):
        await complete(tiny_viscot, [Message.user(*parts)], Decoding())


async def test_a_failed_step_ends_its_request_and_not_the_engine(tiny_viscot):
    hook = tiny_viscot.model.get_input_embeddings().register_forward_hook(lambda *_: 1 / 0)
    with hook, pytest.raises(EngineError, match="ZeroDivisionError"):
        await complete(tiny_viscot, HELLO, Decoding())
    assert (await complete(tiny_viscot, HELLO, Decoding(max_tokens=2))).tokens


@pytest.mark.parametrize("fault", ["missing", "unused"])
def test_a_missing_or_unused_tensor_fails_the_load(tmp_path, fault):
    write_tiny_model("text", tmp_path / "sound")
    folder = shutil.copytree(tmp_path / "sound", tmp_path / "faulty")
    tensors = load_file(tmp_path / "sound" / "model.safetensors")
    if fault == "missing":
        del tensors["model.norm.weight"]
    else:
        tensors["model.norm.extra"] = torch.zeros(1)
    save_file(tensors, folder / "model.safetensors")

    with pytest.raises(EngineUnavailable, match=f"{fault}: model.norm"):
        load_engine(EngineSpec(tmp_path, str(folder), "transformers", "cpu"))


async def test_an_engine_whose_device_is_broken_says_that_it_has_died(original_llava, tmp_path):
    def fail(*_):
        raise RuntimeError("CUDA error: device-side assert triggered")

    engine = load_engine(EngineSpec(tmp_path, str(original_llava), "transformers", "cpu"))
    engine.network.prefill = engine.network.touch_device = fail
    for _ in range(2):
        with pytest.raises(EngineDead):
            await complete(engine, HELLO, Decoding())
    with pytest.raises(EngineDead):
        await check_health(engine)
    await engine.close()
