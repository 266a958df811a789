"""What will run on this machine with these settings, told before any weights are downloaded."""

import asyncio
import importlib.util
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import huggingface_hub as hub
import psutil
import pypdfium2
import torch
from PIL import Image

from ..models.cards import check_driver, driver_version
from ..models.causes import check_folder, explained
from ..models.checkpoints import fetch_config
from ..models.conversion import is_original_llava
from ..models.detectors import COMMON_THINGS, DEFAULT_DETECTOR
from ..models.engine import Decoding, Message, Picture, complete
from ..models.engines import DEFAULT_MODELS, EngineSpec, load_engine
from ..models.errors import HostFault
from ..models.ocr import PaddleOcr
from ..models.sizes import cached_revision, gigabytes, weight_bytes
from ..models.worker import best_device
from ..pipelines.pages.pdf_fonts import missing_fonts
from .http.server import check_address
from .pool import infill_roles as infill
from .pool.gpu_budget import budget_of
from .pool.roles import engine_spec
from .settings import Settings

_TO_SEE_ONE = "`nvidia-smi` must list it, and Docker needs --gpus all."
# A page with one Chinese letter, in a font that it only names.
_UNEMBEDDED = b"""%PDF-1.7
1 0 obj <</Type/Catalog/Pages<</Count 1/Kids[2 0 R]>>>> endobj
2 0 obj <</Type/Page/MediaBox[0 0 99 99]/Contents 3 0 R/Resources<</Font<</F<</Type/Font
/Subtype/Type0/BaseFont/Lost/Encoding/UniGB-UTF16-H/DescendantFonts[<</Subtype/CIDFontType0
/BaseFont/Lost/FontDescriptor<</Flags 6>>/CIDSystemInfo<</Ordering(GB1)>>>>]>>>>>>>> endobj
3 0 obj <</Length 31>> stream\nBT /F 24 Tf 9 9 Td <4e2d> Tj ET\nendstream endobj
trailer <</Root 1 0 R>>"""


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]  # with a warning, answering and extraction run
    topic: str
    text: str


def examine(settings: Settings) -> Iterator[Finding]:
    spec, downloads = engine_spec(settings), dict[str, int]()
    served = (
        None if (kind := spec.chosen_kind()) == "openai" else spec.model or DEFAULT_MODELS[kind]
    )
    yield _found("address", partial(check_address, settings))
    yield _found("devices", partial(_devices, settings, kind))
    yield _found("model", partial(_access, served, downloads) if served else lambda: _ask(spec))
    for role in ("writer", "judge"):
        name, url, key = (getattr(settings, role + part) for part in ("", "_url", "_api_key"))
        if url:
            yield _found(role, partial(_ask, spec.at(url, key, name), sees=False))
        elif name not in (None, "served", served):
            yield _found(role, partial(_access, name, downloads))
    detectors = [settings.detector] if settings.detector else [COMMON_THINGS, DEFAULT_DETECTOR]
    for name in detectors:
        yield _found("detector", partial(_access, name, downloads))
    yield _found("label encoder", partial(_access, settings.label_encoder, downloads))
    yield _found("reranker", partial(_access, settings.reranker, downloads))
    yield _found("quoter", partial(_access, settings.quoter, downloads))
    for name, is_named in _for_infilling(settings, kind):
        yield _found("infilling", partial(_access, name, {}), is_needed=is_named)
    if served:
        yield _found("memory", partial(_memory, settings, served))
    yield _found(
        "downloads", partial(_room, Path(hub.constants.HF_HUB_CACHE), "HF_HOME", downloads)
    )
    converted = {}
    with suppress(Exception):  # which the model's own line has told
        if served in downloads and is_original_llava(fetch_config(served)):
            converted = {served: downloads[served]}
    yield _found("data folder", partial(_room, settings.data_dir, "--data-dir", converted))
    yield _found("OCR", lambda: PaddleOcr().name)
    yield _found("fonts", _fonts, is_needed=False)


def _found(topic: str, check: Callable[[], str], is_needed: bool = True) -> Finding:
    try:
        return Finding("ok", topic, check())
    except Exception as error:
        text = " ".join([*getattr(error, "__notes__", ()), *str(explained(error)).split()])
        return Finding("problem" if is_needed else "warning", topic, text)


def _devices(settings: Settings, kind: str) -> str:
    if kind == "vllm" and not importlib.util.find_spec("vllm"):
        raise HostFault("vLLM is not installed. Install this project's `vllm` extra.")
    if settings.device != "cpu":
        check_driver()
    if kind == "vllm" and not torch.cuda.is_available():
        raise HostFault(f"vLLM finds no GPU. {_TO_SEE_ONE} Or leave --engine out.")
    for device in {settings.device or best_device(), settings.side_device or best_device()}:
        try:
            torch.ones(1, device=device).tolist()
        except (RuntimeError, AssertionError) as error:
            advice = "Free it if it is full, or choose another --device or --infill-device."
            raise HostFault(f"torch can't use {device}: {error} {advice}") from None
    if not torch.cuda.is_available():
        return f"The {kind} engine, and no NVIDIA GPU. If there is one: {_TO_SEE_ONE}"
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    names = ", ".join(f"{card.name} ({gigabytes(card.total_memory)})" for card in cards)
    return f"The {kind} engine; {names}; driver {driver_version()}, CUDA {torch.version.cuda}"


def _access(name: str, downloads: dict[str, int]) -> str:
    """Notes in `downloads` what is still to come."""
    if Path(name).expanduser().is_dir():
        if not weight_bytes(name):
            raise ValueError(f"{name} holds no weights that can be read. Copy the model anew.")
        return f"{name} is a folder"
    if cached_revision(name):
        return f"{name} is downloaded"
    try:
        with suppress(hub.errors.RemoteEntryNotFoundError):  # not every kind of model has this file
            hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=10)
    except Exception as error:  # as a download would tell it
        (told := hub.errors.LocalEntryNotFoundError(name)).add_note(f"{name}:")
        raise told from error
    downloads[name] = size = weight_bytes(name, half=False) or 0
    return f"{name} will be downloaded" + (f" ({gigabytes(size)})" if size else "")


def _for_infilling(settings: Settings, kind: str) -> Iterator[tuple[str, bool]]:
    """Its models on the hub or in folders, and whether the operator named each."""
    usual = infill.GPU_DIFFUSION if infill.has_gpu(settings) else infill.CPU_DIFFUSION
    yield settings.diffusion_model or usual, bool(settings.diffusion_model)
    encoders = infill.IMAGE_EMBEDDER, infill.SENTENCE_ENCODER
    for encoder in [settings.embedder] if settings.embedder else encoders:
        if "/" in encoder:
            yield encoder.removeprefix("hf-hub:"), bool(settings.embedder)
    if kind == "transformers" and not (settings.writer or settings.writer_url):
        yield infill.CPU_WRITER, False


def _ask(spec: EngineSpec, sees: bool = True) -> str:
    """One short question: a server may list its models to a key that it refuses for them."""
    engine, picture = load_engine(spec), Picture(Image.new("RGB", (64, 64), "red"))

    async def ask() -> None:
        try:
            await complete(engine, [Message.user(*[picture] * sees, "Say OK.")], Decoding())
        finally:
            await engine.close()

    asyncio.run(ask())
    return f"{engine.name} answers at its server"


def _memory(settings: Settings, served: str) -> str:
    if budget := budget_of(settings):
        budget.check()
        if (free := torch.cuda.mem_get_info(0)[0]) < budget.vllm.needed:
            raise HostFault(f"Only {gigabytes(free)} of the GPU is free. Stop what else uses it.")
        return str(budget)
    device = settings.device or best_device()
    is_wide = settings.dtype == "float32" or (device == "cpu" and not settings.dtype)
    needed = (weight_bytes(served) or 0) * (2 if is_wide else 1)
    on_card = device.startswith("cuda") and torch.cuda.is_available()
    free = torch.cuda.mem_get_info(device)[0] if on_card else psutil.virtual_memory().available
    said = f"{gigabytes(free)} free on {device}"
    if needed > free:
        raise HostFault(f"{said}, for {gigabytes(needed)} of weights. Serve a smaller model.")
    return f"{said}, for {gigabytes(needed)} of weights" if needed else said


def _room(folder: Path, setting: str, coming: dict[str, int]) -> str:
    free, needed = shutil.disk_usage(check_folder(folder, setting)).free, sum(coming.values())
    said = f"{folder} has {gigabytes(free)} free"
    if needed > free:
        raise HostFault(f"{said}, and needs {gigabytes(needed)}. Make room, or change {setting}.")
    return said


def _fonts() -> str:
    with pypdfium2.PdfDocument(_UNEMBEDDED) as pdf:
        (page := pdf[0]).render()
        if missing_fonts(page):
            raise HostFault(
                "Chinese, Japanese and Korean text will be missing from PDFs that don't embed "
                "its font. On Debian and Ubuntu, install fonts-noto-cjk."
            )
    return "Chinese, Japanese and Korean can be drawn"
