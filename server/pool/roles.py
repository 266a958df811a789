"""A role is a job that a model does here: a function from the settings to that model's source."""

from collections.abc import Callable
from functools import cache
from typing import Generic, NamedTuple

from ...models.cards import card_bytes
from ...models.detectors import Detector, load_detector
from ...models.embedders import Embedder, load_encoder
from ...models.engines import EngineSpec, load_engine
from ...models.ocr import PaddleOcr
from ...models.quoter import EncoderQuoter, Quoter
from ...models.reranker import CrossEncoderReranker, Reranker
from ...pipelines.visual_cot import VisionModel
from ..settings import MB, Settings
from .box_formats import ServedModel
from .slots import Load, Loaded

# The least that vLLM must leave of a card, for the 2.9 GB of the label encoder, the reranker and
# the quoter to go beside infilling's models.
ROOM_FOR_ENCODERS = 10 * 10**9


class Source(NamedTuple, Generic[Loaded]):
    load: Load[Loaded]  # it blocks
    name: str  # this and the setting are what an error tells the operator
    setting: str
    waits_its_turn: bool = True  # as all must that transformers loads


Role = Callable[[Settings], Source[Loaded]]


def served(settings: Settings) -> Source[VisionModel]:
    model = cache(lambda: ServedModel(load_engine(engine_spec(settings)), settings))
    return Source(
        lambda: model().load(),
        settings.model or settings.engine_url or "the default model",
        "--engine-url" if settings.engine_url else "--model",
    )


def ocr(settings: Settings) -> Source[PaddleOcr]:
    return Source(PaddleOcr, "the OCR models", "", waits_its_turn=False)


def detector(settings: Settings) -> Source[Detector]:
    name = settings.detector
    about = name or "the default detectors"
    return Source(lambda: load_detector(name, _spare_device(settings)), about, "--detector")


def label_encoder(settings: Settings) -> Source[Embedder]:
    name = settings.label_encoder
    return Source(lambda: load_encoder(name, encoder_device(settings)), name, "--label-encoder")


def reranker(settings: Settings) -> Source[Reranker]:
    name = settings.reranker
    return Source(lambda: CrossEncoderReranker(name, encoder_device(settings)), name, "--reranker")


def quoter(settings: Settings) -> Source[Quoter]:
    name = settings.quoter
    return Source(lambda: EncoderQuoter(name, encoder_device(settings)), name, "--quoter")


def encoder_device(settings: Settings) -> str | None:
    return _spare_device(settings, ROOM_FOR_ENCODERS)


def _spare_device(settings: Settings, room: int = 0) -> str | None:
    """The CPU, where vLLM leaves no more than this of the card."""
    spec = engine_spec(settings)
    left = (1 - (spec.vllm_args["gpu_memory_utilization"] or 1)) * (card_bytes() or 1)
    is_full = left <= room and spec.chosen_kind() == "vllm"
    return settings.side_device or ("cpu" if is_full else None)


def engine_spec(settings: Settings) -> EngineSpec:
    """The answering model's. Other roles' engines start from it, with `dataclasses.replace`."""
    return EngineSpec(
        data_dir=settings.data_dir,
        model=settings.model,
        kind=settings.engine,
        device=settings.device,
        dtype=settings.dtype,
        int8=settings.int8 and settings.dtype is None,
        cache_bytes=settings.cache_mb * MB,
        vllm_args={"gpu_memory_utilization": 1 - settings.infill_gpu_share} | settings.vllm_args,
        tool_parser=settings.tool_parser,
        url=settings.engine_url,
        api_key=settings.engine_api_key.get_secret_value() if settings.engine_api_key else None,
        timeout=settings.engine_timeout,
        retries=settings.engine_retries,
    )
