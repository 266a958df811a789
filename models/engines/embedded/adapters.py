"""LoRA adapters, each applied to its own requests' rows of a shared forward pass.

The model's weights never change: the low-rank term is added to the output of whichever module
has the layer's name, so that module may be packed or quantised.
"""

import json
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from cachetools import LRUCache, cached
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from ... import cores
from ...errors import EngineUnavailable

MAX_ADAPTER_BYTES = 1 << 30  # of the loaded adapters that no request is using

_FACTOR = re.compile(r"base_model\.model\.(.+)\.lora_([AB])\.weight")
# Any other option that is switched on is a variant of LoRA, whose output we would get wrong.
_PLAIN_OPTIONS = {
    "alpha_pattern",
    "auto_mapping",
    "ensure_weight_tying",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "init_lora_weights",
    "layers_pattern",
    "layers_to_transform",
    "rank_pattern",
    "target_modules",
    "use_rslora",
}
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")  # the others change the base too


@dataclass(frozen=True)
class Update:
    down: torch.Tensor  # [inputs, rank]
    up: torch.Tensor  # [rank, outputs], already scaled

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return rows.to(self.down.dtype) @ self.down @ self.up


@dataclass(frozen=True, eq=False)
class Adapter:
    key: str  # differs whenever the weights do
    updates: Mapping[nn.Module, Update]

    @property
    def nbytes(self) -> int:
        return sum(update.down.nbytes + update.up.nbytes for update in self.updates.values())


class Adapters:
    """Loads PEFT folders for one model, and keeps the most recently used."""

    def __init__(self, model: Any, max_bytes: int = MAX_ADAPTER_BYTES) -> None:
        self._model = model
        self._cache = LRUCache[Any, Adapter](max_bytes, getsizeof=lambda kept: kept.nbytes)
        self._cached = cached(self._cache, condition=threading.Condition())(self._read)

    @property
    def nbytes(self) -> int:
        return int(self._cache.currsize)

    def load(self, folder: Path) -> Adapter:
        try:  # with the time, since a deleted model's folder may be used again
            return self._cached(folder, (folder / "adapter_model.safetensors").stat().st_mtime_ns)
        except (OSError, SafetensorError, ValueError) as error:
            message = f"The adapter {folder.name} can't be served: {error}"
            raise EngineUnavailable(message, param="model", code="unusable_adapter") from error

    def _read(self, folder: Path, written: int) -> Adapter:
        config = json.loads((folder / "adapter_config.json").read_bytes())
        _check_plain(config)
        decoder = set(self._model.get_decoder().modules())
        layers = {name: each for name, each in self._model.named_modules() if each in decoder}
        factors = defaultdict[str, dict[str, torch.Tensor]](dict)
        for name, tensor in load_file(folder / "adapter_model.safetensors").items():
            if not (match := _FACTOR.fullmatch(name)) or match[1] not in layers:
                raise ValueError(
                    f"{name} is not a LoRA factor of a layer of this language model. Merge the "
                    "adapter into its base model, and serve that."
                )
            factors[match[1]][match[2]] = tensor.to(self._model.device, torch.float32)
        if not factors or any(len(pair) != 2 for pair in factors.values()):
            raise ValueError("some of its tensors are missing.")
        updates = {
            layers[name]: Update(
                pair["A"].T.contiguous(),
                (pair["B"].T * _scale(config, name, rank=len(pair["A"]))).contiguous(),
            )
            for name, pair in factors.items()
        }
        cores.dismiss_helpers()
        return Adapter(f"{folder} {written}", updates)


@contextmanager
def adapted(adapters: Sequence[Adapter | None]) -> Iterator[None]:
    """For one forward pass: an adapter for each packed row, or a single one for them all."""
    with ExitStack() as hooks:
        for adapter in filter(None, dict.fromkeys(adapters)):
            own = [row for row, each in enumerate(adapters) if each is adapter]
            device = next(iter(adapter.updates.values())).down.device
            rows = slice(None) if len(own) == len(adapters) else torch.tensor(own, device=device)
            for layer, update in adapter.updates.items():
                hooks.enter_context(layer.register_forward_hook(partial(_add, update, rows)))
        yield


def _add(
    update: Update,
    rows: slice | torch.Tensor,
    layer: nn.Module,
    inputs: tuple[torch.Tensor, ...],  # the first is [1, tokens, size], like the output
    output: torch.Tensor,
) -> None:
    output[..., rows, :] += update(inputs[0][..., rows, :]).to(output.dtype)


def _check_plain(config: Mapping[str, Any]) -> None:
    if config.get("peft_type") != "LORA" or "lora_alpha" not in config:
        raise ValueError("it is not a LoRA adapter.")
    variants = [
        option
        for option, value in config.items()
        if value and isinstance(value, bool | list | dict) and option not in _PLAIN_OPTIONS
    ]
    if config.get("init_lora_weights", True) not in _PLAIN_STARTS:
        variants.append("init_lora_weights")
    if variants:
        raise ValueError(
            f"it sets {', '.join(variants)}, and only plain LoRA is added on the fly. Merge the "
            "adapter into its base model, and serve that."
        )


def _scale(config: Mapping[str, Any], layer: str, rank: int) -> float:
    patterns = (config.get("alpha_pattern") or {}).items()
    special = (alpha for pattern, alpha in patterns if re.fullmatch(rf"(.*\.)?({pattern})", layer))
    alpha = next(special, config["lora_alpha"])
    return alpha / (math.sqrt(rank) if config.get("use_rslora") else rank)
