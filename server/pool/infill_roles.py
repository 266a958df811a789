"""Infilling's settings and limits, and its models, each loaded when a request first needs it."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from ...models.embedders import Embedder, load_embedder
from ...models.engine import Capability, Engine, require
from ...models.engines import load_engine, local_kind
from ...models.errors import InputError
from ...models.illustrators import Illustrator, IllustratorSpec, load_illustrator
from ...pipelines.infilling.request import Models, Options, Request

if TYPE_CHECKING:
    from ..runtime import Runtime

GPU_DIFFUSION, CPU_DIFFUSION = "CompVis/stable-diffusion-v1-4", "IDKiro/sdxs-512-dreamshaper"
GPU_CLIP, CPU_CLIP = "ViT-L-14", "ViT-B-32"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CPU_WRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class InfillSettings(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    writer: str | None = None
    """Writes infilled steps: a hub name, a folder, or `served`. By default the served model, but
    SmolLM2-1.7B beside the transformers engine."""
    writer_url: str | None = None
    """An OpenAI-compatible server to use as the writer."""
    writer_api_key: SecretStr | None = None
    """That server's key."""
    embedder: str | None = None
    """Chooses among candidates: CLIP or a sentence encoder. By default CLIP where images are
    drawn, and otherwise all-MiniLM-L6-v2."""
    diffusion_model: str | None = None
    """A text-to-image model's hub name or folder. By default Stable Diffusion 1.4 beside vLLM, and
    otherwise the one-step SDXS."""
    diffusion_steps: int | None = Field(None, ge=1, le=1000)
    """Denoising steps. By default the model's own."""
    diffusion_guidance: float | None = Field(None, ge=0)
    """The guidance scale. By default the model's own."""
    diffusion_size: int | None = Field(None, ge=8, multiple_of=8)
    """The side of generated images in pixels. By default the model's own."""
    diffusion_batch_size: int = Field(4, ge=1)
    """Images drawn at once."""
    infill_device: str | None = None
    """For the diffusion model, the embedder and a separate writer. By default `device`."""
    infill_gpu_share: float = Field(0.25, ge=0, lt=1)
    """The share of the GPU's memory that vLLM leaves to infilling's models."""
    preload_infill: bool = False
    """Load the writer, the embedder and the diffusion model at start, not at first use."""
    max_infill_steps: int = Field(256, ge=1)
    """The most new steps in one request."""
    max_infill_images: int = Field(1536, ge=1)
    """The most images that one request may have drawn, counting every candidate."""

    def check_infill_work(self, options: Options, given: int, without_image: int) -> None:
        steps = options.new_steps(given)
        if steps > self.max_infill_steps:
            message = (
                f"{given} steps at depth {options.depth} make {steps:,} new steps, and the limit "
                f"is {self.max_infill_steps}. Lower `depth`, or send fewer steps."
            )
            raise InputError(message, param="depth", code="too_much_work")
        images = (steps + without_image) * options.images_per_step
        if options.image_source == "generate" and images > self.max_infill_images:
            message = (
                f"That takes {images:,} generated images, and the limit is "
                f"{self.max_infill_images:,}. Lower `image_candidates` or `depth`."
            )
            raise InputError(message, param="image_candidates", code="too_much_work")


class InfillRoles:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime, self._settings = runtime, runtime.settings
        settings, slot = runtime.settings, runtime.slots.of
        self._device = settings.infill_device or settings.device
        self.writer = slot(
            self._load_writer,
            settings.writer or settings.writer_url or CPU_WRITER,
            "--writer-url" if settings.writer_url else "--writer",
        )
        self.illustrator = slot(
            self._load_illustrator,
            settings.diffusion_model or f"{CPU_DIFFUSION} (beside vLLM, {GPU_DIFFUSION})",
            '--diffusion-model; `images: "retrieve"` and "none" need no such model',
        )
        self.embedder = slot(
            self._load_embedder,
            settings.embedder or f"CLIP {CPU_CLIP} (beside vLLM, {GPU_CLIP})",
            "--embedder",
        )
        self.light_embedder = self.embedder  # for requests that draw nothing
        if not settings.embedder:
            self.light_embedder = slot(
                lambda: load_embedder(SENTENCE_ENCODER, self._device),
                SENTENCE_ENCODER,
                "--embedder",
            )

    def start(self) -> None:
        if self._settings.preload_infill:
            for slot in (self.writer, self.light_embedder, self.embedder, self.illustrator):
                slot.start()

    async def close(self) -> None:
        if writer := self.writer.loaded:
            await writer.close()

    async def models(self, request: Request) -> Models:
        """Only what the request needs. The writer is slow to load, so others may fail first."""
        captioner = illustrator = None
        if request.needs_captioner:
            captioner = (await self._runtime.model()).engine
            instead = 'Serve a model that can caption, or send texts alone with `images: "none"`.'
            require(captioner, Capability.IMAGES, param="images", instead=instead)
        if request.needs_illustrator:
            illustrator = await self.illustrator.get()
        embedder = await (self.embedder if illustrator else self.light_embedder).get()
        writer = await self.writer.get() or (await self._runtime.model()).engine
        return Models(writer, embedder, captioner, illustrator)

    def _load_writer(self) -> Engine | None:
        """None where the served model is the writer."""
        settings, served = self._settings, self._settings.engine_spec()
        if settings.writer_url:
            spec = served.at(settings.writer_url, settings.writer_api_key, settings.writer)
            return load_engine(spec)
        if settings.writer is None:
            is_served = served.chosen_kind() != "transformers"
        else:
            is_served = settings.writer in ("served", served.model)
        if is_served:
            return None
        return load_engine(served.embedded(settings.writer or CPU_WRITER, self._device))

    def _load_illustrator(self) -> Illustrator:
        settings = self._settings
        spec = IllustratorSpec(
            settings.diffusion_model or (GPU_DIFFUSION if self.has_gpu() else CPU_DIFFUSION),
            self._device,
            steps=settings.diffusion_steps,
            guidance=settings.diffusion_guidance,
            size=settings.diffusion_size,
            batch_size=settings.diffusion_batch_size,
        )
        return load_illustrator(spec)

    def _load_embedder(self) -> Embedder:
        name = self._settings.embedder or (GPU_CLIP if self.has_gpu() else CPU_CLIP)
        return load_embedder(name, self._device)

    def has_gpu(self) -> bool:
        return self._device != "cpu" and local_kind() == "vllm"
