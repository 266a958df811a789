"""Tiny Stable Diffusion and CLIP with random weights, saved as their real checkpoints are."""

import json
import string

import open_clip
import torch
from diffusers import (
    AutoencoderKL,
    PNDMScheduler,
    StableDiffusionPipeline,
    UNet2DConditionModel,
)
from diffusers.pipelines.stable_diffusion import StableDiffusionSafetyChecker
from safetensors.torch import save_file
from transformers import (
    CLIPConfig,
    CLIPImageProcessor,
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTokenizer,
)

SIDE = 32  # of the images, in pixels
_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}


def save_stable_diffusion(folder, *, flags_everything=False):
    torch.manual_seed(0)
    letters = [letter + end for letter in string.ascii_lowercase + "." for end in ("", "</w>")]
    vocabulary = {
        token: n for n, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])
    }
    text = CLIPTextConfig(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=1, **_TOWER)
    blocks = {"block_out_channels": (8, 8), "layers_per_block": 1, "norm_num_groups": 4}
    StableDiffusionPipeline(
        tokenizer=CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77),
        text_encoder=CLIPTextModel(text),
        unet=UNet2DConditionModel(
            sample_size=SIDE // 2,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=16,
            attention_head_dim=2,
            **blocks,
        ),
        vae=AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 2,
            up_block_types=("UpDecoderBlock2D",) * 2,
            **blocks,
        ),
        # Version 1.4's scheduler, which remembers its last four outputs.
        scheduler=PNDMScheduler(skip_prk_steps=True, steps_offset=1),
        safety_checker=_safety_checker(flags_everything),
        feature_extractor=CLIPImageProcessor(size=SIDE, crop_size=SIDE),
    ).save_pretrained(folder)
    return folder


def _safety_checker(flags_everything):
    vision = {"image_size": SIDE, "patch_size": 16, **_TOWER}
    checker = StableDiffusionSafetyChecker(CLIPConfig(vision_config=vision, projection_dim=8))
    checker.concept_embeds_weights.fill_(-2 if flags_everything else 2)  # thresholds on a cosine
    return checker


def save_clip(folder):
    torch.manual_seed(0)
    config = {
        "embed_dim": 16,
        "vision_cfg": {
            "image_size": SIDE,
            "patch_size": 8,
            "layers": 1,
            "width": 16,
            "head_width": 8,
        },
        "text_cfg": {"context_length": 77, "layers": 1, "width": 16, "heads": 2},
    }
    folder.mkdir(exist_ok=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return folder


class ReferenceClip:
    """Cosines straight from open_clip, one input at a time, to check the product's against."""

    def __init__(self, folder):
        self._model, self._preprocess = open_clip.create_model_from_pretrained(
            f"local-dir:{folder}"
        )
        self._model.eval()

    def cosine(self, one, other):
        return torch.cosine_similarity(self._encode(one), self._encode(other)).item()

    @torch.no_grad()
    def _encode(self, item):
        if isinstance(item, str):
            return self._model.encode_text(open_clip.tokenize([item]))
        return self._model.encode_image(self._preprocess(item)[None])
