import asyncio

import numpy as np
import pytest
import torch
from diffusers import StableDiffusionImg2ImgPipeline, StableDiffusionPipeline
from PIL import Image

from support.tiny_diffusion import SIDE, save_stable_diffusion
from viscot.models.illustrators import Brief, IllustratorSpec, diffusion, load_illustrator


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_stable_diffusion(tmp_path_factory.mktemp("diffusion"))


@pytest.fixture(scope="module")
def illustrator(folder):
    return load_illustrator(IllustratorSpec(str(folder), "cpu", steps=4, batch_size=2))


def distance(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int)).max()


def alone(pipeline, brief, **arguments):
    generator = torch.Generator().manual_seed(brief.seed)
    return pipeline(brief.prompt, generator=generator, num_inference_steps=4, **arguments).images[0]


async def test_batches_of_two_requests_at_once_match_diffusers_drawing_each_alone(
    folder, illustrator
):
    briefs = [Brief(prompt, seed) for prompt in ("a cat", "a red barn") for seed in range(3)]
    first, second = await asyncio.gather(illustrator.draw(briefs[:3]), illustrator.draw(briefs[3:]))
    reference = StableDiffusionPipeline.from_pretrained(folder)
    for brief, image in zip(briefs, first + second, strict=True):
        assert distance(image, alone(reference, brief)) <= 1
    assert distance(first[0], first[1]) > 10


async def test_a_start_image_is_redrawn_as_diffusers_redraws_it(folder, illustrator):
    brief = Brief("a cat", 1, Image.new("RGB", (90, 50), "red"), strength=0.5)
    from_noise, from_pixels = await illustrator.draw([Brief("a cat", 1), brief])
    reference = StableDiffusionImg2ImgPipeline.from_pretrained(folder)
    start = Image.new("RGB", (SIDE, SIDE), "red")
    assert distance(from_pixels, alone(reference, brief, image=start, strength=0.5)) <= 1
    assert distance(from_pixels, from_noise) > 10


async def test_a_one_step_model_gets_its_recipe_and_can_start_from_pixels(folder, monkeypatch):
    monkeypatch.setitem(diffusion.RECIPES, str(folder).lower(), (1, 0.0))
    illustrator = load_illustrator(IllustratorSpec(str(folder), "cpu", size=48))
    assert (illustrator.steps, illustrator.guidance) == (1, 0.0)
    start = Image.new("RGB", (8, 8))
    images = await illustrator.draw([Brief("a cat", 0), Brief("a cat", 0, start, strength=0.3)])
    assert [image.size for image in images] == [(48, 48)] * 2


def test_any_other_model_gets_its_pipelines_defaults(folder):
    illustrator = load_illustrator(IllustratorSpec(str(folder), "cpu"))
    assert (illustrator.steps, illustrator.guidance) == (50, None)


async def test_what_the_safety_checker_flags_is_withheld_on_both_paths(tmp_path):
    folder = save_stable_diffusion(tmp_path, flags_everything=True)
    illustrator = load_illustrator(IllustratorSpec(str(folder), "cpu", steps=2))
    briefs = [Brief("a cat", 0), Brief("a cat", 0, Image.new("RGB", (8, 8)))]
    assert await illustrator.draw(briefs) == [None, None]


async def test_a_prompt_past_77_tokens_is_reported(illustrator):
    assert not await illustrator.truncates("a " * 75)
    assert await illustrator.truncates("a " * 76)


def test_images_are_decoded_one_at_a_time(illustrator):
    assert illustrator.pipeline.vae.use_slicing


@pytest.mark.parametrize(
    ("denoiser", "usual", "expected"),
    [
        ("unet", torch.float16, torch.float16),
        ("transformer", torch.float16, torch.bfloat16),
        ("transformer", torch.float32, torch.float32),
    ],
)
def test_only_a_unet_runs_in_float16(denoiser, usual, expected):
    assert diffusion._precision({"vae", denoiser}, usual) == expected
