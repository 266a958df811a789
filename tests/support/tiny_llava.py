"""A tiny random checkpoint in the original LLaVA layout, file for file like VisCoT's."""

import io
import json
from pathlib import Path
from typing import Literal

import sentencepiece
import torch
from safetensors.torch import save_file

TOWER = "model.vision_tower.vision_tower.vision_model."
HEAD, HIDDEN, LAYERS = 64, 128, 2
WIDTH, TOWER_LAYERS, SIDE, PATCH = 192, 3, 56, 14  # 16 tokens an image
TOKENS = 512

_CORPUS = [
    "A chat between a curious user and an artificial intelligence assistant.",
    "The assistant gives helpful, detailed, and polite answers to the user's questions.",
    "USER: What is the total? ASSISTANT: [0.123, 0.456, 0.789, 1.000]",
    "Please provide the bounding box coordinate of the region that can help you answer better.",
    "Please answer the question based on the original image and local detail image.",
    *[f"{letter}USER" for letter in "BCDFGH"],  # as in Llama's vocabulary, USER is a token
]


def write_original_llava(
    folder: Path, weights: Literal["safetensors", "bin"] = "safetensors"
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    write_weights(folder, random_tensors(), weights)
    _write_tokenizer(folder)
    config = {
        "architectures": ["LlavaLlamaForCausalLM"],
        "model_type": "llava",
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
        "hidden_act": "silu",
        "hidden_size": HIDDEN,
        "intermediate_size": 2 * HIDDEN,
        "num_attention_heads": HIDDEN // HEAD,
        "num_key_value_heads": HIDDEN // HEAD,
        "num_hidden_layers": LAYERS,
        "max_length": 2048,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_scaling": None,
        "tie_word_embeddings": False,
        "torch_dtype": "float32",
        "transformers_version": "4.31.0",
        "vocab_size": TOKENS,
        "image_aspect_ratio": "pad",
        "mm_hidden_size": WIDTH,
        "mm_projector_type": "mlp2x_gelu",
        "mm_use_im_patch_token": False,
        "mm_use_im_start_end": False,
        "mm_vision_select_feature": "patch",
        "mm_vision_select_layer": -2,
        "mm_vision_tower": "/another/machine/clip-vit-tiny-patch14",
        "use_mm_proj": True,
    }
    (folder / "config.json").write_text(json.dumps(config))
    sampling = {"max_length": 2048, "temperature": 0.9, "top_p": 0.6}
    (folder / "generation_config.json").write_text(json.dumps(sampling))
    return folder


def random_tensors():
    """The same on every call. Layers keep their input's scale, so the image sways the output."""
    generator = torch.Generator().manual_seed(0)
    tensors = {}

    def add(name, *shape, scale=1.0, mean=0.0):
        tensors[name] = mean + scale * torch.randn(shape, generator=generator)

    def linear(name, outputs, inputs, bias=False, gain=1.0):
        add(f"{name}.weight", outputs, inputs, scale=gain * inputs**-0.5)
        if bias:
            add(f"{name}.bias", outputs, scale=0.1)

    def norm(name, size, bias=False):
        add(f"{name}.weight", size, scale=0.1, mean=1.0)
        if bias:
            add(f"{name}.bias", size, scale=0.1)

    add("model.embed_tokens.weight", TOKENS, HIDDEN)
    for layer in (f"model.layers.{index}" for index in range(LAYERS)):
        for letter in "qkvo":
            linear(f"{layer}.self_attn.{letter}_proj", HIDDEN, HIDDEN, gain=1.5)
        tensors[f"{layer}.self_attn.rotary_emb.inv_freq"] = 1e4 ** -(
            torch.arange(0, HEAD, 2) / HEAD
        )
        linear(f"{layer}.mlp.gate_proj", 2 * HIDDEN, HIDDEN)
        linear(f"{layer}.mlp.up_proj", 2 * HIDDEN, HIDDEN)
        linear(f"{layer}.mlp.down_proj", HIDDEN, 2 * HIDDEN)
        norm(f"{layer}.input_layernorm", HIDDEN)
        norm(f"{layer}.post_attention_layernorm", HIDDEN)
    norm("model.norm", HIDDEN)

    positions = (SIDE // PATCH) ** 2 + 1
    add(f"{TOWER}embeddings.class_embedding", WIDTH)
    add(f"{TOWER}embeddings.patch_embedding.weight", WIDTH, 3, PATCH, PATCH, scale=0.05)
    add(f"{TOWER}embeddings.position_embedding.weight", positions, WIDTH, scale=0.3)
    tensors[f"{TOWER}embeddings.position_ids"] = torch.arange(positions)[None]
    norm(f"{TOWER}pre_layrnorm", WIDTH, bias=True)
    for layer in (f"{TOWER}encoder.layers.{index}" for index in range(TOWER_LAYERS)):
        for name in ("q", "k", "v", "out"):
            linear(f"{layer}.self_attn.{name}_proj", WIDTH, WIDTH, bias=True)
        linear(f"{layer}.mlp.fc1", 2 * WIDTH, WIDTH, bias=True)
        linear(f"{layer}.mlp.fc2", WIDTH, 2 * WIDTH, bias=True)
        norm(f"{layer}.layer_norm1", WIDTH, bias=True)
        norm(f"{layer}.layer_norm2", WIDTH, bias=True)
    norm(f"{TOWER}post_layernorm", WIDTH, bias=True)

    linear("model.mm_projector.0", HIDDEN, WIDTH, bias=True)
    linear("model.mm_projector.2", HIDDEN, HIDDEN, bias=True)
    linear("lm_head", TOKENS, HIDDEN, gain=3.0)
    return tensors


def write_weights(folder, tensors, weights="safetensors"):
    """Two shards and their index."""
    stem, save = ("model", save_file) if weights == "safetensors" else ("pytorch_model", torch.save)
    names = list(tensors)
    half = len(names) // 2
    files = {}
    for number, part in enumerate([names[:half], names[half:]], 1):
        file = f"{stem}-{number:05}-of-00002.{weights}"
        save({name: tensors[name] for name in part}, folder / file)
        files |= dict.fromkeys(part, file)
    (folder / f"{stem}.{weights}.index.json").write_text(json.dumps({"weight_map": files}))


def _write_tokenizer(folder):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_CORPUS),
        model_writer=model,
        model_type="bpe",
        vocab_size=TOKENS,
        byte_fallback=True,
        split_digits=True,
        character_coverage=1.0,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        num_threads=1,
        minloglevel=2,
    )
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    flags = {"lstrip": False, "normalized": False, "rstrip": False, "single_word": False}
    config = {
        f"{role}_token": {"__type": "AddedToken", "content": content, **flags}
        for role, content in [("bos", "<s>"), ("eos", "</s>"), ("unk", "<unk>")]
    } | {
        "add_bos_token": True,
        "add_eos_token": False,
        "clean_up_tokenization_spaces": False,
        "legacy": True,
        "model_max_length": 2048,
        "pad_token": None,
        "padding_side": "right",
        "sp_model_kwargs": {},
        "tokenizer_class": "LlamaTokenizer",
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
