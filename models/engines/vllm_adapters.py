"""LoRA on vLLM, held to the embedded engine's checks.

vLLM skips in silence a tensor that it has no layer for, such as the vision tower's, and an
adapter that first fails to load in the middle of a step takes the engine down.
"""

import asyncio
import itertools
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText
from vllm.lora.request import LoRARequest
from vllm.v1.engine.async_llm import AsyncLLM

from ..checkpoints import Checkpoint
from ..errors import EngineUnavailable
from ..families import TEXT_ONLY, Family
from .embedded.adapters import Adapters


def skeleton_of(checkpoint: Checkpoint, family: Family) -> Any | None:
    """The model's layers without their weights. None if only vLLM knows the architecture."""
    loader: Any = AutoModelForCausalLM if family is TEXT_ONLY else AutoModelForImageTextToText
    try:
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
        with torch.device("meta"):
            return loader.from_config(config, trust_remote_code=False)
    except ValueError:
        return None


class VllmAdapters:
    def __init__(self, llm: AsyncLLM, skeleton: Any, max_rank: int) -> None:
        self._llm, self._max_rank = llm, max_rank
        self._checker = Adapters(skeleton)  # on the meta device, so it keeps no weights
        self._requests: dict[str, LoRARequest] = {}
        self._ids = itertools.count(1)
        self._adding = asyncio.Lock()

    async def request(self, folder: Path) -> LoRARequest:
        """vLLM keys its cache of prefixes by the name, which differs whenever the weights do."""
        adapter = await asyncio.to_thread(self._checker.load, folder)
        if adapter.key not in self._requests:
            rank = max(len(update.up) for update in adapter.updates.values())
            if rank > self._max_rank:
                raise _unusable(
                    f"its rank is {rank}, and vLLM was started for up to {self._max_rank}. "
                    "Raise max_lora_rank in --vllm-args."
                )
            async with self._adding:
                if adapter.key not in self._requests:
                    self._requests[adapter.key] = await self._add(adapter.key, folder)
        return self._requests[adapter.key]

    async def _add(self, name: str, folder: Path) -> LoRARequest:
        request = LoRARequest(name, next(self._ids), str(folder))
        try:
            await self._llm.add_lora(request)
        except Exception as error:  # whatever its worker raised comes back as a plain Exception
            await self._llm.check_health()
            raise _unusable(f"vLLM refused it: {error}") from error
        return request


def _unusable(reason: str) -> EngineUnavailable:
    message = f"The adapter can't be served: {reason}"
    return EngineUnavailable(message, param="model", code="unusable_adapter")
