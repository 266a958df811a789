"""From an entry of the catalog to a model that answers."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from ...models.adapted import AdaptedEngine
from ...models.engine import Capability, Engine
from ...models.engines import load_engine
from ...models.errors import InputError
from ...models.sizes import same_weights, weight_bytes
from ...pipelines.visual_cot import VisionModel
from ...pipelines.visual_cot.plan import calibrated
from ...pipelines.visual_cot.probe import Calibration
from ..settings import Settings
from ..storage.catalog import Catalog, Entry
from .gpu_budget import GB, Budget, shares_gpu
from .roles import Source, engine_spec
from .shelf import Shelf
from .slots import Slot

SlotOf = Callable[[Source[Engine]], Slot[Engine]]

MAX_CHECKPOINTS = 2  # whole ones that are loaded beside the served model; on vLLM's GPU, one

_calibration = lru_cache(maxsize=32)(Calibration.load)


class TrainedModels:
    def __init__(
        self, settings: Settings, budget: Budget | None, catalog: Catalog, slot_of: SlotOf
    ) -> None:
        self._settings, self._catalog, self._slot_of = settings, catalog, slot_of
        self._budget = budget if shares_gpu(settings) else None
        self.shelf = Shelf(1 if self._budget else MAX_CHECKPOINTS)

    async def model(self, entry: Entry, served: VisionModel) -> VisionModel:
        if reason := await asyncio.to_thread(self.obstacle, entry, served.engine):
            raise InputError(reason, param="model", code="model_not_servable")
        manifest, model, lease = entry.manifest, served, None
        if checkpoint := _own_checkpoint(entry, served.engine):
            load = partial(self._load, entry.name, checkpoint)
            lease = partial(self.shelf.lease, checkpoint.name, load)
            async with lease() as engine:
                vouched = manifest.dialect == self._settings.dialect
                model = VisionModel.of(engine, manifest.dialect if vouched else None)
        # Naming the dialect that it has anyway would undo its family's prompts and crop layout.
        if manifest.dialect not in (None, model.dialect.name):
            model = VisionModel.of(model.engine, manifest.dialect)
        if manifest.writes_boxes is not None:
            model = replace(model, writes_boxes=manifest.writes_boxes)
        if entry.calibration:
            model = calibrated(model, await asyncio.to_thread(_calibration, entry.calibration))
        engine = AdaptedEngine(
            model.engine, entry.name, revision=manifest.job, adapter=entry.adapter, lease=lease
        )
        return replace(model, engine=engine)

    def obstacle(self, entry: Entry, served: Engine) -> str | None:
        """Why this server can't serve it, if it can't. This reads the disk."""
        name, base, revision = entry.name, entry.manifest.base, entry.manifest.base_revision
        if checkpoint := _own_checkpoint(entry, served):
            return self._lack_of_room(name, checkpoint)
        if not entry.checkpoint and not _is_base(served, base, revision):
            if served.name != base:
                return f"{name} was made for {base}, and this server has {served.name}."
            return (
                f"{name} was made for revision {revision} of {base}, and this server has "
                f"{served.revision}. Give --model the folder of `hf download {base} --revision "
                f"{revision}`."
            )
        if entry.adapter and Capability.ADAPTERS not in served.capabilities:
            return (
                f"{name} is a LoRA adapter, and {served.name} takes none as it is served here. "
                "Use the transformers engine, or the vllm engine with LoRA enabled."
            )
        if not (entry.adapter or entry.checkpoint or Capability.ATTENTION in served.capabilities):
            return f"{name} is a calibration, which needs the transformers engine."
        return None

    async def unload_deleted(self) -> None:
        entries = await asyncio.to_thread(self._catalog.entries)
        await self.shelf.keep_only({each.checkpoint.name for each in entries if each.checkpoint})

    def _lack_of_room(self, name: str, checkpoint: Path) -> str | None:
        """vLLM's share of the card is fixed at its start, so a second model gets what is spare."""
        if not self._budget:
            return None
        size = weight_bytes(str(checkpoint), half=self._settings.dtype in ("float16", "bfloat16"))
        if (size or 0) <= self._budget.spare:
            return None
        return (
            f"{name} is a whole checkpoint of {(size or 0) / GB:.1f} GB, and vLLM leaves "
            f"{max(self._budget.spare, 0) / GB:.1f} GB of the GPU spare. Raise --infill-gpu-share, "
            f"or serve it on vLLM with --model {checkpoint}"
        )

    async def _load(self, name: str, folder: Path) -> Engine:
        spec = engine_spec(self._settings).embedded(str(folder), self._settings.side_device)
        return await self._slot_of(Source(lambda: load_engine(spec), name, "--data-dir")).get()


def _own_checkpoint(entry: Entry, served: Engine) -> Path | None:
    """None too where the operator gave that very part, in any model's folder, as --model."""
    checkpoint = entry.checkpoint
    return checkpoint if checkpoint and checkpoint.name != Path(served.name).name else None


def _is_base(served: Engine, base: str, revision: str | None) -> bool:
    if served.name != base:  # the same folder spelt otherwise, or that commit's in the hub's cache
        folder = Path(served.name).expanduser()
        return folder.name == revision or folder.resolve() == Path(base).expanduser().resolve()
    if not revision or not served.revision or revision == served.revision:
        return True
    return same_weights(base, revision, served.revision)  # most commits only change a README
