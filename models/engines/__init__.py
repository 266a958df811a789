"""The engines. Each one's library is imported only when that engine is chosen."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from pydantic import SecretStr

from ..checkpoints import Checkpoint, fetch
from ..conversion import converted, is_original_llava
from ..engine import Engine
from ..errors import EngineDead, EngineUnavailable
from ..types import EngineKind

DEFAULT_MODELS = {
    "vllm": "deepcs233/VisCoT-7b-336",
    "transformers": "HuggingFaceTB/SmolVLM-256M-Instruct",
}


@dataclass(frozen=True)
class EngineSpec:
    """What to load. Whatever is None is chosen to suit the machine."""

    data_dir: Path  # converted checkpoints are kept here
    model: str | None = None
    kind: EngineKind | None = None
    # transformers and vllm
    device: str | None = None
    dtype: str | None = None
    int8: bool = True  # on a CPU and without a dtype, for the towers that it is known to suit
    cache_bytes: int = 256 << 20
    vllm_args: Mapping[str, Any] = field(default_factory=dict)
    # openai
    url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 120
    retries: int = 2

    def chosen_kind(self) -> EngineKind:
        if self.kind or self.url:
            return self.kind or "openai"
        return "transformers" if self.device else local_kind()  # vLLM picks its own devices

    def at(self, url: str, key: SecretStr | None, model: str | None) -> Self:
        """A model on another server, which gets its own key and never this spec's."""
        secret = key.get_secret_value() if key else None
        return replace(self, kind="openai", url=url, api_key=secret, model=model)

    def embedded(self, model: str, device: str | None) -> Self:
        """A further model in this process."""
        return replace(
            self, kind="transformers", url=None, api_key=None, model=model, device=device
        )


class Sleeper(Protocol):
    """What an engine with `Capability.SLEEP` can do."""

    async def sleep(self) -> None:
        """Finish the calls under way, and free the GPU. Further calls are refused."""

    async def wake(self) -> None: ...


def check_alive(engine: Engine) -> None:
    """Raise `EngineDead` if the engine has died. Those that can have a `death`, which says why."""
    if death := getattr(engine, "death", None):
        raise EngineDead(death)


async def check_health(engine: Engine) -> None:
    """Raise `EngineUnavailable` unless it can answer. One that runs elsewhere has a `check`."""
    check_alive(engine)
    if check := getattr(engine, "check", None):
        await check()


def load_engine(spec: EngineSpec) -> Engine:
    """Download, convert and load as needed. This blocks, perhaps for minutes."""
    kind = spec.chosen_kind()
    if kind == "openai":
        from .remote import RemoteEngine

        return RemoteEngine(spec)
    if kind == "vllm" and importlib.util.find_spec("vllm") is None:
        raise EngineUnavailable("vLLM is not installed. Install this project's `vllm` extra.")
    checkpoint = _loadable(spec.model or DEFAULT_MODELS[kind], spec.data_dir)
    if kind == "vllm":
        from .vllm import VllmEngine

        return VllmEngine(checkpoint, spec)
    from .embedded import EmbeddedEngine

    return EmbeddedEngine(checkpoint, spec)


def local_kind() -> Literal["vllm", "transformers"]:
    """vLLM where it is installed beside an NVIDIA GPU; anywhere else, the embedded engine."""
    import torch

    usable = importlib.util.find_spec("vllm") is not None and torch.cuda.device_count() > 0
    return "vllm" if usable else "transformers"


def _loadable(model: str, data_dir: Path) -> Checkpoint:
    checkpoint = fetch(model)
    if is_original_llava(checkpoint.config):
        return converted(checkpoint, data_dir / "converted")
    return checkpoint
