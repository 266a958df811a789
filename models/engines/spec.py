"""Which model to load, on which engine."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import SecretStr

from ..types import EngineKind


@dataclass(frozen=True)
class EngineSpec:
    """What to load. Whatever is None is chosen to suit the machine."""

    data_dir: Path  # converted checkpoints are kept here
    model: str | None = None
    kind: EngineKind | None = None
    # transformers and vllm
    device: str | None = None
    dtype: str | None = None
    revision: str | None = None  # a commit on the hub
    int8: bool = True  # on a CPU and without a dtype, for the towers that it is known to suit
    cache_bytes: int = 1024 << 20
    vllm_args: Mapping[str, Any] = field(default_factory=dict)
    tool_parser: str | None = None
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


def local_kind() -> Literal["vllm", "transformers"]:
    """vLLM where it is installed beside an NVIDIA GPU; anywhere else, the embedded engine."""
    import torch

    usable = importlib.util.find_spec("vllm") is not None and torch.cuda.device_count() > 0
    return "vllm" if usable else "transformers"
