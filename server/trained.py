"""From an entry of the catalog to a model that answers."""

import asyncio
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..models.adapted import AdaptedEngine
from ..models.engine import Capability, Engine
from ..models.engines import load_engine
from ..models.errors import InputError
from ..pipelines.visual_cot import VisionModel
from .catalog import Entry
from .shelf import Shelf

if TYPE_CHECKING:
    from .runtime import Runtime


class TrainedModels:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self.shelf = Shelf(2)

    async def model(self, entry: Entry, served: VisionModel) -> VisionModel:
        if reason := self.obstacle(entry, served.engine):
            raise InputError(reason, param="model", code="model_not_servable")
        manifest, model, lease = entry.manifest, served, None
        if entry.checkpoint and not _is_served(entry.checkpoint, served.engine):
            load = partial(self._load, entry.name, entry.checkpoint)
            lease = partial(self.shelf.lease, entry.checkpoint.name, load)
            async with lease() as engine:
                model = VisionModel.of(engine, manifest.dialect)
        elif manifest.dialect:
            model = VisionModel.of(served.engine, manifest.dialect)
        engine = AdaptedEngine(
            model.engine, entry.name, revision=manifest.job, adapter=entry.adapter, lease=lease
        )
        writes_boxes = (
            model.writes_boxes if manifest.writes_boxes is None else manifest.writes_boxes
        )
        model = replace(model, engine=engine, writes_boxes=writes_boxes)
        if entry.calibration:
            calibration = await asyncio.to_thread(_calibration, entry.calibration)
            model = replace(model, calibration=calibration)
        return model

    def obstacle(self, entry: Entry, served: Engine) -> str | None:
        """Why this server can't serve it, if it can't."""
        if entry.checkpoint:
            return None
        base = entry.manifest.base
        if served.name != base:
            return (
                f"{entry.name} was made for {base}, and this server has {served.name}. "
                f"Start it with --model {base}."
            )
        if entry.adapter and Capability.ADAPTERS not in served.capabilities:
            return (
                f"{entry.name} is a LoRA adapter, and {base} takes none as it is served here. "
                "Serve it with --engine transformers, or on vLLM with LoRA enabled."
            )
        return None

    async def forget_deleted(self) -> None:
        entries = await asyncio.to_thread(self._runtime.catalog.entries)
        await self.shelf.keep_only({e.checkpoint.name for e in entries if e.checkpoint})

    async def _load(self, name: str, folder: Path) -> Engine:
        spec = replace(self._runtime.settings.engine_spec(), kind="transformers", model=str(folder))
        return await self._runtime.slots.of(lambda: load_engine(spec), name, "--model").get()


def _is_served(checkpoint: Path, served: Engine) -> bool:
    """Whether the operator gave this very part, or another model's link to it, as --model."""
    return Path(served.name).name == checkpoint.name


@lru_cache(maxsize=32)
def _calibration(folder: Path) -> object:
    from ..pipelines.visual_cot.probe import Calibration

    return Calibration.load(folder)
