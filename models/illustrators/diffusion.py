"""Any text-to-image pipeline of diffusers, as an illustrator."""

import inspect
import math
from collections.abc import Container, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoPipelineForImage2Image, AutoPipelineForText2Image
from PIL import ImageOps
from PIL.Image import Image

from ..errors import EngineError, InputError
from ..worker import Worker
from .protocol import Brief, IllustratorSpec

# Steps and guidance of distilled models, whose files don't say that they are distilled. Any other
# gets its pipeline's defaults: for Stable Diffusion 1.4, 50 steps at a guidance of 7.5.
RECIPES = {
    "idkiro/sdxs-512-dreamshaper": (1, 0.0),
    "idkiro/sdxs-512-0.9": (1, 0.0),
    "stabilityai/sd-turbo": (1, 0.0),
    "stabilityai/sdxl-turbo": (1, 0.0),
    "black-forest-labs/flux.1-schnell": (4, 0.0),
}


class DiffusersIllustrator:
    def __init__(self, spec: IllustratorSpec) -> None:
        self.name, self._spec = spec.model, spec
        self._worker = Worker(spec.device)
        source = Path(spec.model).expanduser() if spec.model.startswith("~") else spec.model
        dtype = _precision(AutoPipelineForText2Image.load_config(source), self._worker.dtype)
        self.pipeline: Any = AutoPipelineForText2Image.from_pretrained(source, dtype=dtype)
        self.pipeline.to(self._worker.device)
        if hasattr(getattr(self.pipeline, "vae", None), "use_slicing"):
            self.pipeline.vae.enable_slicing()  # decoding a batch at once is its memory's peak
        self.max_tokens: int = self.pipeline.tokenizer.model_max_length
        steps, guidance = RECIPES.get(spec.model.lower(), (None, None))
        defaults = inspect.signature(self.pipeline.__call__).parameters
        self.steps: int = spec.steps or steps or defaults["num_inference_steps"].default
        self.guidance = guidance if spec.guidance is None else spec.guidance

    async def draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        images: list[Image | None] = []
        for _, alike in groupby(briefs, lambda brief: (brief.start is None, brief.strength)):
            images += await self._worker.batched(self._draw, list(alike), self._spec.batch_size)
        return images

    async def truncates(self, text: str) -> bool:
        return await self._worker.run(self._length, text) > self.max_tokens

    def _length(self, text: str) -> int:
        return len(self.pipeline.tokenizer.encode(text, verbose=False))

    def _draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        pipeline, arguments = self._from_pixels(briefs) if briefs[0].start else self._from_noise()
        if self.guidance is not None:
            arguments["guidance_scale"] = self.guidance
        # A scheduler counts its steps and remembers its last outputs: each batch gets its own.
        pipeline.scheduler = type(pipeline.scheduler).from_config(pipeline.scheduler.config)
        pipeline.set_progress_bar_config(disable=True)
        try:
            output = pipeline(
                prompt=[brief.prompt for brief in briefs],
                generator=[torch.Generator("cpu").manual_seed(brief.seed) for brief in briefs],
                **arguments,
            )
        except torch.OutOfMemoryError as error:
            message = f"{self.name} ran out of memory. Lower `--diffusion-batch-size`."
            raise EngineError(message, code="out_of_memory") from error
        flags = getattr(output, "nsfw_content_detected", None) or [False] * len(briefs)
        return [None if flag else image for image, flag in zip(output.images, flags, strict=True)]

    def _from_noise(self) -> tuple[Any, dict[str, Any]]:
        size = dict.fromkeys(("height", "width"), self._spec.size) if self._spec.size else {}
        return self.pipeline, {"num_inference_steps": self.steps, **size}

    def _from_pixels(self, briefs: Sequence[Brief]) -> tuple[Any, dict[str, Any]]:
        try:
            pipeline = AutoPipelineForImage2Image.from_pipe(self.pipeline)  # shares the weights
        except ValueError as error:
            message = f"{self.name} can't start from an image."
            raise InputError(message, param="from_neighbours", code="unsupported") from error
        side, strength = self._spec.size or self._native_side(), briefs[0].strength
        return pipeline, {
            "image": [ImageOps.fit(brief.start, (side, side)) for brief in briefs if brief.start],
            "strength": strength,
            # It runs only `strength` of the steps, rounded down, which must not come to none.
            "num_inference_steps": max(self.steps, math.ceil(1 / strength)),
        }

    def _native_side(self) -> int:
        latent = getattr(self.pipeline, "default_sample_size", None)
        return (latent or self.pipeline.unet.config.sample_size) * self.pipeline.vae_scale_factor


def _precision(parts: Container[str], usual: torch.dtype) -> torch.dtype:
    """A transformer in the UNet's place may overflow float16, and then draws black images."""
    return torch.bfloat16 if usual == torch.float16 and "unet" not in parts else usual
