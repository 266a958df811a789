"""The attention and features that the embedded engine reports, against transformers' own."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from support.pictures import noise
from support.reading import printed
from support.tiny_families import write_tiny_model
from viscot.models.engine import Decoding, Message, Picture, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.engines.embedded.request import Request
from viscot.models.errors import InputError

LOOK = [Message.user(Picture(noise(300, 200)), "What?")]
EVERYTHING = Decoding(max_tokens=1, attention=True, heads="all", features=True)


@pytest.mark.parametrize("family", ["qwen2-vl", "internvl"])
async def test_each_heads_map_and_the_features_are_what_transformers_gives(family, tmp_path):
    reference, processor = write_tiny_model(family, tmp_path)
    engine = load_engine(EngineSpec(tmp_path, str(tmp_path), "transformers", "cpu"))
    content = [{"type": "image"}, {"type": "text", "text": "What?"}]
    text = processor.apply_chat_template([{"role": "user", "content": content}])
    view = LOOK[0].pictures[0].view(engine.family)
    inputs = processor(text=text, images=view, return_tensors="pt")
    with torch.no_grad():
        output = reference(**inputs, output_attentions=True, output_hidden_states=True)
    is_image = inputs["input_ids"][0] == reference.config.image_token_id
    states = torch.cat(output.hidden_states).numpy()

    for _ in "cold", "cached":
        reply = await complete(engine, LOOK, EVERYTHING)
        assert len(reply.by_head) == 2 * 4
        for (layer, head), weights in reply.by_head.items():
            expected = output.attentions[layer][0, head, -1, is_image].numpy()
            assert weights.ravel() == pytest.approx(expected, abs=1e-4)
        image = states[0, is_image].reshape(*reply.attention.shape, -1)
        assert reply.features.image == pytest.approx(image, abs=1e-3)
        assert reply.features.prompt == pytest.approx(states[1:, -1], abs=1e-3)
    await engine.close()


async def test_only_the_chosen_heads_are_reported_and_averaged(tiny_viscot):
    every = await complete(tiny_viscot, LOOK, replace(EVERYTHING, max_tokens=4))
    heads = ((1, 0), (0, 1))
    some = await complete(tiny_viscot, LOOK, Decoding(4, attention=True, heads=heads))

    assert (set(some.by_head), some.features) == (set(heads), None)
    assert some.attention == pytest.approx(np.mean([every.by_head[h] for h in heads], 0), abs=1e-5)


@pytest.mark.parametrize("expected", ["one two three four five", "one two nine ten"])
async def test_a_draft_changes_no_map_however_much_of_it_is_right(
    tiny_viscot, monkeypatch, expected
):
    decoding = Decoding(attention=True, regex=" one two three four five", cache_salt="plain")
    drafted = await complete(
        tiny_viscot, LOOK, replace(decoding, expected=expected, cache_salt="a")
    )
    monkeypatch.setattr(Request, "draft", lambda self, most: [])
    plain = await complete(tiny_viscot, LOOK, decoding)
    assert drafted.attention == pytest.approx(plain.attention, abs=1e-5)


async def test_words_in_view_save_steps_and_change_no_reply(tiny_viscot, monkeypatch):
    steps, check = [], Request.check
    monkeypatch.setattr(Request, "check", lambda *given: steps.append(check(*given)))
    text = " one two three four five six seven eight nine ten"
    plain = await complete(tiny_viscot, LOOK, Decoding(regex=text))
    alone = len(steps)
    drafted = await complete(tiny_viscot, LOOK, Decoding(regex=text, in_view=plain.text))
    assert drafted.text == plain.text == text
    assert len(steps) - alone < alone


@pytest.mark.parametrize("written", [0, 1])
async def test_attention_covers_the_close_ups_of_a_later_picture(smolvlm, written):
    tiles = [blank := Image.new("RGB", (512, 512), "white")] * 2
    tiles[written], _ = printed((512, 512), "4071", (200, 330), height=60)
    turn = Message.user(Picture(blank), Picture(blank, tiles=(tuple(tiles),)), "Read the number.")
    reply = await complete(smolvlm, [turn], Decoding(8, attention=True))
    row, _ = np.unravel_index(reply.attention.argmax(), reply.attention.shape)
    assert (reply.attention.shape, row // 8) == ((16, 8), written)


async def test_a_head_that_the_model_lacks_is_refused(tiny_viscot):
    with pytest.raises(InputError, match=r"no attention head \(99, 0\)"):
        await complete(tiny_viscot, LOOK, Decoding(attention=True, heads=((99, 0),)))
