"""How vLLM and the models beside it share one GPU, checked before any of them is downloaded."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from ...models.cards import card_bytes
from ...models.checkpoints import fetch_config
from ...models.engines import DEFAULT_MODELS, EngineSpec
from ...models.engines.vllm_slots import slot_bytes
from ...models.errors import InputError
from ...models.sizes import gigabytes as _gb
from ...models.sizes import weight_bytes
from ..settings import Settings
from .infill_roles import GPU_DIFFUSION, IMAGE_EMBEDDER, SENTENCE_ENCODER
from .roles import encoder_device, engine_spec

GB = 10**9
# Allowances, not measurements. vLLM: activations and the least useful cache of keys and values.
# The others: their process's CUDA context, and a batch of images at 512 px.
VLLM_WORKING, OTHERS_WORKING = 2 * GB, 3 * GB // 2


@dataclass(frozen=True)
class Share:
    """A part of the card, and what has to fit in it. All in bytes."""

    room: float
    weights: Mapping[str, int | None]  # by model; None where the size is unknown
    working: int

    @property
    def needed(self) -> int:
        return sum(filter(None, self.weights.values())) + self.working if self.weights else 0

    def __str__(self) -> str:
        sizes = [
            f"{name} {_gb(size) if size else 'of unknown size'}"
            for name, size in self.weights.items()
        ]
        needs = f"{', '.join(sizes)}, working memory {_gb(self.working)}" if sizes else "no model"
        return f"{_gb(self.room)}, and needs {_gb(self.needed)} ({needs})"


@dataclass(frozen=True)
class Budget:
    card: int
    vllm: Share
    others: Share
    is_pinned: bool  # by gpu_memory_utilization in --vllm-args, which overrules the share

    @property
    def spare(self) -> float:
        """The bytes that are left for one more model beside vLLM."""
        return self.others.room - (self.others.needed or OTHERS_WORKING)

    def __str__(self) -> str:
        return f"The GPU has {_gb(self.card)}. vLLM gets {self.vllm}. The rest is {self.others}."

    def check(self) -> None:
        if all(share.needed <= share.room for share in (self.vllm, self.others)):
            return
        least = math.ceil(100 * self.others.needed / self.card) / 100
        most = math.floor(100 * (1 - self.vllm.needed / self.card)) / 100
        if least <= most:
            advice = f"Set --infill-gpu-share between {least:g} and {most:g}."
        elif most >= 0:
            advice = "Move the other models with --infill-device cpu --infill-gpu-share 0."
        else:
            advice = (
                "Serve a smaller or quantised model, or set tensor_parallel_size in --vllm-args."
            )
        if self.is_pinned and most >= 0:
            advice = f"Remove gpu_memory_utilization from --vllm-args. {advice}"
        raise InputError(f"The models don't fit. {self} {advice}", code="over_budget")


def budget_of(settings: Settings) -> Budget | None:
    """None unless vLLM serves: no other engine claims memory ahead of its need."""
    spec = engine_spec(settings)
    if not (card := card_bytes()) or spec.chosen_kind() != "vllm":
        return None
    room = card * (spec.vllm_args["gpu_memory_utilization"] or 1)
    vllm = Share(room, _served(spec), VLLM_WORKING)
    # Leaving nothing says that the server only answers.
    is_shared = shares_gpu(settings) and room < card
    others = Share(card - room, dict(_others(settings) if is_shared else ()), OTHERS_WORKING)
    return Budget(card, vllm, others, "gpu_memory_utilization" in settings.vllm_args)


def shares_gpu(settings: Settings) -> bool:
    """Whether the models beside the served one go on the first GPU."""
    return settings.side_device in (None, "cuda", "cuda:0")


def _served(spec: EngineSpec) -> dict[str, int | None]:
    """The least that each of its cards holds."""
    name, args = spec.model or DEFAULT_MODELS["vllm"], spec.vllm_args
    size = weight_bytes(name, half=args.get("dtype", spec.dtype) != "float32")
    if size and args.get("quantization"):
        size //= 4  # at best, from 16 bits to four
    cards = args.get("tensor_parallel_size", 1) * args.get("pipeline_parallel_size", 1)
    if args.get("enable_expert_parallel"):
        cards *= args.get("data_parallel_size", 1)
    held = {name: size and max(size // cards - int(args.get("cpu_offload_gb", 0) * 2**30), 1)}
    with suppress(Exception):  # offline, private or misspelt: loading it will say which
        if slots := slot_bytes(fetch_config(name), args):
            held["LoRA slots"] = slots // cards
    return held


def _others(settings: Settings) -> Iterator[tuple[str, int | None]]:
    encoders = [settings.embedder] if settings.embedder else [IMAGE_EMBEDDER, SENTENCE_ENCODER]
    for name in (settings.diffusion_model or GPU_DIFFUSION, *encoders):
        yield name, weight_bytes(name)
    yield settings.scorer, weight_bytes(settings.scorer, half=False)
    if encoder_device(settings) != "cpu":
        for name in (settings.label_encoder, settings.reranker, settings.quoter):
            yield name, weight_bytes(name, half=False)
    if settings.detector:  # the defaults' 0.5 GB is within the working memory
        yield settings.detector, weight_bytes(settings.detector, half=False)
    roles = {
        "writer": (settings.writer, settings.writer_url),
        "judge": (settings.judge, settings.judge_url),
    }
    for role, (name, url) in roles.items():
        if name and not url and name not in ("served", settings.model):
            is_half = settings.dtype in ("float16", "bfloat16")
            yield f"the {role} {name}", weight_bytes(name, half=is_half)
