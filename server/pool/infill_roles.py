"""Infilling's roles."""

from functools import partial

from ...models.embedders import Embedder, load_embedder
from ...models.engine import Engine
from ...models.engines import load_engine, local_kind
from ...models.illustrators import Illustrator, IllustratorSpec, load_illustrator
from ..settings import Settings
from .roles import Role, Source, engine_spec

GPU_DIFFUSION, CPU_DIFFUSION = "CompVis/stable-diffusion-v1-4", "IDKiro/sdxs-512-dreamshaper"
IMAGE_EMBEDDER = "hf-hub:timm/ViT-B-16-SigLIP"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CPU_WRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def writer(settings: Settings) -> Source[Engine | None]:
    """None where the served model is the writer."""
    name, url, served = settings.writer, settings.writer_url, engine_spec(settings)

    def load() -> Engine | None:
        if url:
            return load_engine(served.at(url, settings.writer_api_key, name))
        if name in ("served", served.model) if name else served.chosen_kind() != "transformers":
            return None
        return load_engine(served.embedded(name or CPU_WRITER, settings.side_device))

    return Source(load, name or url or CPU_WRITER, "--writer-url" if url else "--writer")


def illustrator(settings: Settings) -> Source[Illustrator]:
    def load() -> Illustrator:
        spec = IllustratorSpec(
            settings.diffusion_model or (GPU_DIFFUSION if has_gpu(settings) else CPU_DIFFUSION),
            settings.side_device,
            steps=settings.diffusion_steps,
            guidance=settings.diffusion_guidance,
            size=settings.diffusion_size,
            batch_size=settings.diffusion_batch_size,
        )
        return load_illustrator(spec)

    name = settings.diffusion_model or f"{CPU_DIFFUSION} (beside vLLM, {GPU_DIFFUSION})"
    return Source(load, name, "--diffusion-model")


def embedder(settings: Settings) -> Source[Embedder]:
    name = settings.embedder or IMAGE_EMBEDDER
    return Source(partial(load_embedder, name, settings.side_device), name, "--embedder")


def sentence_encoder(settings: Settings) -> Source[Embedder]:
    load = partial(load_embedder, SENTENCE_ENCODER, settings.side_device)
    return Source(load, SENTENCE_ENCODER, "--embedder")


def text_embedder(settings: Settings) -> Role[Embedder]:
    """The role that chooses for a request that neither draws nor retrieves."""
    return embedder if settings.embedder else sentence_encoder


def has_gpu(settings: Settings) -> bool:
    return settings.side_device != "cpu" and local_kind() == "vllm"
