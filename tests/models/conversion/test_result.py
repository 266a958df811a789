import json
import re
from fractions import Fraction

import llguidance
import llguidance.hf
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from torch.nn import functional
from transformers import AutoModelForImageTextToText, AutoProcessor

from support.converting import assert_refused, saved_tensors
from support.tiny_llava import (
    HEAD,
    LAYERS,
    PATCH,
    SIDE,
    TOKENS,
    TOWER,
    TOWER_LAYERS,
    random_tensors,
    write_original_llava,
    write_weights,
)
from viscot.models.checkpoints import Checkpoint
from viscot.models.conversion import architecture, convert, is_original_llava, weights
from viscot.models.errors import InputError
from viscot.models.families import family_of

IMAGE = TOKENS  # the id that conversion adds
MEAN, STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)

SYSTEM = (
    "A chat between a curious user and an artificial intelligence assistant. "
    "The assistant gives helpful, detailed, and polite answers to the user's questions."
)
LOCATE = (
    "what is the total?. Please provide the bounding box coordinate of the region that can help "
    "you answer the question better."
)
ASK, BOX = "What is the total?", "[0.577, 0.643, 0.626, 0.663]"
ANSWER = f"Please answer the question based on the original image and local detail image.{ASK} "


def user(text):
    return {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}


def said(role, text):
    return {"role": role, "content": text}


PASS_1 = [user(LOCATE)], f"{SYSTEM} USER: <image>\n{LOCATE} ASSISTANT:"
PASS_2 = (
    [user(ASK), said("assistant", [{"type": "text", "text": BOX}]), user(ANSWER)],
    f"{SYSTEM} USER: <image>\n{ASK} ASSISTANT: {BOX}</s>USER: <image>\n{ANSWER} ASSISTANT:",
)
ODD = "  naïve\t合計 🧾  12,50\n\n<0x41> "
PLAIN_CHAT = (
    [said("system", "Be brief."), said("user", ODD), said("assistant", ODD), said("user", "USER:")],
    f"Be brief. USER: {ODD} ASSISTANT: {ODD}</s>USER: USER: ASSISTANT:",
)


# The authors' computation, from the original files and without transformers.


def reference_ids(folder, prompt, legacy=True):
    proto = ModelProto.FromString((folder / "tokenizer.model").read_bytes())
    pieces = SentencePieceProcessor(model_proto=proto.SerializeToString())
    proto.normalizer_spec.add_dummy_prefix = False
    unspaced = SentencePieceProcessor(model_proto=proto.SerializeToString())
    ids = [pieces.bos_id()]
    for text in re.split("(<image>|</s>)", prompt):
        if text in ("<image>", "</s>"):
            ids.append(IMAGE if text == "<image>" else pieces.eos_id())
        else:
            ids += (pieces if legacy or ids[-1] != pieces.eos_id() else unspaced).encode(text)
    return ids


def reference_pixels(image):
    side = max(image.size)
    square = Image.new("RGB", (side, side), tuple(int(255 * channel) for channel in MEAN))
    square.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    small = np.asarray(square.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    return torch.tensor((small / 255 - MEAN) / STD).float().permute(2, 0, 1)


def reference_logits(ids, pixels):
    tensors = random_tensors()

    def linear(x, name):
        return functional.linear(x, tensors[f"{name}.weight"], tensors.get(f"{name}.bias"))

    def layer_norm(x, name):
        weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
        return functional.layer_norm(x, weight.shape, weight, bias)

    def rms_norm(x, name):
        return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * tensors[f"{name}.weight"]

    def rotated(x):  # (heads, tokens, HEAD)
        rates = tensors["model.layers.0.self_attn.rotary_emb.inv_freq"]
        angles = torch.arange(x.shape[1])[:, None] * rates
        turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
        return torch.cat([turned.real, turned.imag], -1)

    def attention(x, name, causal):
        q, k, v = (
            linear(x, f"{name}.{letter}_proj").unflatten(-1, (-1, HEAD)).transpose(0, 1)
            for letter in "qkv"
        )
        if causal:
            q, k = rotated(q), rotated(k)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
        return linear(mixed.transpose(0, 1).flatten(1), f"{name}.{'o' if causal else 'out'}_proj")

    def image_tokens(image):
        kernel = tensors[f"{TOWER}embeddings.patch_embedding.weight"]
        patches = functional.conv2d(image, kernel, stride=PATCH).flatten(1).T
        x = torch.cat([tensors[f"{TOWER}embeddings.class_embedding"][None], patches])
        x = x + tensors[f"{TOWER}embeddings.position_embedding.weight"]
        x = layer_norm(x, f"{TOWER}pre_layrnorm")
        for layer in (f"{TOWER}encoder.layers.{index}" for index in range(TOWER_LAYERS - 1)):
            x = x + attention(layer_norm(x, f"{layer}.layer_norm1"), f"{layer}.self_attn", False)
            inner = linear(layer_norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
            x = x + linear(inner * torch.sigmoid(1.702 * inner), f"{layer}.mlp.fc2")
        inner = functional.gelu(linear(x[1:], "model.mm_projector.0"))
        return linear(inner, "model.mm_projector.2")

    images, words = map(image_tokens, pixels), tensors["model.embed_tokens.weight"]
    x = torch.cat([next(images) if token == IMAGE else words[token][None] for token in ids])
    for layer in (f"model.layers.{index}" for index in range(LAYERS)):
        x = x + attention(rms_norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn", True)
        normed = rms_norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(normed, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
        x = x + linear(functional.silu(gate) * up, f"{layer}.mlp.down_proj")
    return linear(rms_norm(x, "model.norm"), "lm_head")


@pytest.fixture(scope="module")
def result(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")  # an empty folder will do as the destination
    convert(original, folder)
    return folder


@pytest.fixture(scope="module")
def processor(result):
    return AutoProcessor.from_pretrained(result)


@pytest.fixture(scope="module")
def model(result):
    return AutoModelForImageTextToText.from_pretrained(result)


def picture(width, height, seed=0):
    blocks = np.random.default_rng(seed).integers(0, 256, (5, 5, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((width, height), Image.Resampling.NEAREST)


def token_ids(processor, messages):
    return processor.tokenizer.apply_chat_template(
        messages,
        chat_template=processor.chat_template,
        add_generation_prompt=True,
        tokenize=True,
        sanitize_control_tokens=True,
    )["input_ids"]


def model_inputs(processor, messages, images):
    text = processor.apply_chat_template(messages, add_generation_prompt=True)
    return processor(text=text, images=images, add_special_tokens=False, return_tensors="pt")


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_result_loads_with_every_tensor_in_its_place(result):
    _, report = AutoModelForImageTextToText.from_pretrained(result, output_loading_info=True)
    assert not any(report.values())


@pytest.mark.parametrize(("messages", "prompt"), [PASS_1, PASS_2, PLAIN_CHAT])
def test_prompts_and_token_ids_are_the_authors(original, processor, messages, prompt):
    assert processor.apply_chat_template(messages, add_generation_prompt=True) == f"<s>{prompt}"
    assert token_ids(processor, messages) == reference_ids(original, prompt)


def test_a_tokenizer_that_is_not_legacy_has_no_space_between_turns(source, destination):
    edit_json(source / "tokenizer_config.json", legacy=False)
    convert(source, destination)
    processor = AutoProcessor.from_pretrained(destination)
    for messages, prompt in (PASS_1, PASS_2, PLAIN_CHAT):
        assert token_ids(processor, messages) == reference_ids(source, prompt, legacy=False)
    tokens = processor.tokenizer.convert_ids_to_tokens(token_ids(processor, PASS_2[0]))
    assert tokens[tokens.index("</s>") :][:3] == ["</s>", "USER", ":"]


def test_control_tokens_in_a_question_stay_text(processor):
    question = "is <image> a tag, like </s> or <s>?"
    ids = token_ids(processor, [user(question)])
    assert (ids.count(IMAGE), ids.count(1), ids.count(2)) == (1, 1, 0)
    assert question in processor.tokenizer.decode(ids)


@pytest.mark.parametrize("size", [(56, 56), (56, 31), (33, 56), (200, 120), (121, 300), (9, 20)])
@pytest.mark.parametrize("viewed", [False, True])
@pytest.mark.parametrize(("backend", "levels"), [("pil", 0), ("torchvision", 2)])
def test_padded_pixels_are_the_authors(result, size, viewed, backend, levels):
    image = picture(*size)
    family = family_of(Checkpoint("tiny", result).config)
    shown = family.view(image, "low") if viewed else image
    processor = AutoProcessor.from_pretrained(result, backend=backend).image_processor
    pixels = processor(shown, return_tensors="pt").pixel_values[0]
    # torchvision rounds its bicubic filter differently from Pillow, which the authors use.
    tolerance = 1e-5 + levels / 255 / min(STD)
    torch.testing.assert_close(pixels, reference_pixels(image), atol=tolerance, rtol=0)


@pytest.mark.parametrize(("messages", "prompt"), [PASS_1, PASS_2])
def test_logits_equal_a_forward_pass_on_the_originals(original, result, model, messages, prompt):
    images = [picture(200, 121), picture(40, 75, seed=1)][: prompt.count("<image>")]
    inputs = model_inputs(AutoProcessor.from_pretrained(result, backend="pil"), messages, images)
    with torch.no_grad():
        logits = model(**inputs).logits[0]
    expected = reference_logits(reference_ids(original, prompt), map(reference_pixels, images))
    torch.testing.assert_close(logits[:, :IMAGE], expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(logits[:, IMAGE], expected.mean(-1), atol=1e-3, rtol=0)
    assert logits.softmax(-1)[:, IMAGE].max() < 1 / TOKENS


def test_greedy_output_depends_on_the_image(processor, model):
    inputs = [model_inputs(processor, PASS_1[0], [picture(80, 60, seed)]) for seed in range(3)]
    assert len({tuple(model.generate(**one, max_new_tokens=8)[0].tolist()) for one in inputs}) == 3


def test_the_weights_are_as_readable_as_any_new_file(result, tmp_path):
    (tmp_path / "new").touch()
    assert {file.stat().st_mode for file in result.iterdir()} == {(tmp_path / "new").stat().st_mode}


def test_the_originals_sampling_settings_are_left_behind(result):
    settings = json.loads((result / "generation_config.json").read_text())
    assert settings["eos_token_id"] == 2
    assert not {"temperature", "top_p", "max_length"} & set(settings)


@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize(
    "library", ["llguidance", pytest.param("xgrammar", marks=pytest.mark.extras)]
)
def test_grammar_libraries_read_the_tokenizer(source, destination, legacy, library):
    edit_json(source / "tokenizer_config.json", legacy=legacy)
    convert(source, destination)
    tokenizer = AutoProcessor.from_pretrained(destination).tokenizer
    ids = tokenizer.encode(f"{BOX} é", add_special_tokens=False)
    pattern = r" \[[0-9., ]+\] é"
    if library == "llguidance":
        vocabulary = llguidance.hf.from_tokenizer(tokenizer)
        assert vocabulary.tokenize_str(f" {BOX} é") == ids
        accept = llguidance.LLMatcher(
            vocabulary, llguidance.LLMatcher.grammar_from_regex(pattern)
        ).consume_token
    else:
        xgrammar = pytest.importorskip("xgrammar")
        compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer))
        accept = xgrammar.GrammarMatcher(compiler.compile_regex(pattern)).accept_token
    assert all(accept(token) for token in [*ids, tokenizer.eos_token_id])


@pytest.mark.parametrize("layout", ["bin shards", "pytorch_model.bin", "model.safetensors"])
def test_every_weight_format_gives_the_same_tensors(source, destination, result, layout):
    for file in source.glob("*.safetensors"):
        file.unlink()
    if layout == "bin shards":  # beside the other format's index, as a download leaves it
        write_original_llava(source, "bin")
    else:
        (source / "model.safetensors.index.json").unlink()
        (torch.save if layout.endswith("bin") else save_file)(random_tensors(), source / layout)
    convert(source, destination)
    torch.testing.assert_close(saved_tensors(destination), saved_tensors(result), atol=0, rtol=0)


def test_half_precision_stays_half_precision(source, destination):
    write_weights(source, {name: tensor.bfloat16() for name, tensor in random_tensors().items()})
    edit_json(source / "config.json", torch_dtype="bfloat16")
    convert(source, destination)
    assert {tensor.dtype for tensor in saved_tensors(destination).values()} == {torch.bfloat16}
    assert AutoModelForImageTextToText.from_pretrained(destination).dtype == torch.bfloat16


def test_large_shards_are_written_in_parts(original, destination, model, monkeypatch, capsys):
    monkeypatch.setattr(weights, "PART_ELEMENTS", 200_000)
    convert(original, destination)
    printed = capsys.readouterr()
    assert "100%" in printed.err and not printed.out
    assert max(file.stat().st_size for file in destination.iterdir()) < 4 * 200_000 + 10_000
    loaded = AutoModelForImageTextToText.from_pretrained(destination)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(("positions", "side"), [(257, 224), (577, 336)])
def test_the_published_config_gives_vicuna_and_clip_vit_l(shared_data, positions, side):
    published = json.loads((shared_data / "protocol/llava-v1.5-7b.config.json").read_text())
    shapes = {
        f"{TOWER}embeddings.patch_embedding.weight": (1024, 3, 14, 14),
        f"{TOWER}embeddings.position_embedding.weight": (positions, 1024),
        f"{TOWER}encoder.layers.0.mlp.fc1.weight": (4096, 1024),
    }
    config = architecture.llava_config(published, shapes)
    clip, text = config.vision_config, config.text_config
    assert is_original_llava(published)
    assert (clip.image_size, clip.num_hidden_layers, clip.num_attention_heads) == (side, 24, 16)
    assert (config.image_token_id, config.image_seq_length) == (32000, positions - 1)
    assert (text.vocab_size, text.max_position_embeddings, text.rms_norm_eps) == (32001, 4096, 1e-5)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("model.layers.1.mlp.up_proj.weight", None),
        ("model.mm_projector.2.bias", None),
        (f"{TOWER}encoder.layers.1.layer_norm2.bias", None),
        (f"{TOWER}embeddings.patch_embedding.weight", None),
        ("model.image_newline", torch.zeros(128)),
        ("lm_head.weight", torch.zeros(TOKENS + 1, 128)),
        (f"{TOWER}embeddings.position_embedding.weight", torch.zeros(19, 192)),
    ],
)
def test_a_missing_unused_or_misshapen_tensor_is_named(source, destination, name, tensor):
    tensors = random_tensors() | {name: tensor}
    write_weights(source, {name: value for name, value in tensors.items() if value is not None})
    assert_refused(source, destination, name)


def test_a_checkpoint_without_its_tower_is_refused(source, destination):
    write_weights(source, {n: t for n, t in random_tensors().items() if not n.startswith(TOWER)})
    assert_refused(source, destination, "holds no vision tower")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("model_type", "llava_mistral"),
        ("mm_projector_type", "linear"),
        ("image_aspect_ratio", "anyres"),
        ("mm_vision_tower", "laion/CLIP-ViT-H-14"),
    ],
)
def test_another_design_is_refused_by_name(source, destination, setting, value):
    edit_json(source / "config.json", **{setting: value})
    assert_refused(source, destination, value)


@pytest.mark.parametrize(
    "name",
    ["config.json", "tokenizer.model", "tokenizer_config.json", "model-00002-of-00002.safetensors"],
)
@pytest.mark.parametrize("fault", ["missing", "cut short", "empty"])
def test_a_missing_or_damaged_file_is_named(source, destination, name, fault):
    content = (source / name).read_bytes()
    (source / name).unlink()
    if fault != "missing":
        (source / name).write_bytes(content[:101] if fault == "cut short" else b"")
    assert_refused(source, destination, name)


def test_a_pickle_of_other_objects_is_not_loaded(source, destination):
    for file in source.glob("model*"):
        file.unlink()
    assert_refused(source, destination, "has no weights")
    torch.save({"ratio": Fraction(1, 2)}, source / "pytorch_model.bin")
    assert_refused(source, destination, "something other than tensors")


def test_a_converted_checkpoint_is_not_converted_again(result, destination):
    with pytest.raises(InputError, match="needs no converting"):
        convert(result, destination)
