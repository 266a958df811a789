"""Image features for training. What a frozen tower has encoded is kept on disk, tile by tile."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from ..atomic import replacing
from ..engines.embedded.vision import Encoded, Vision
from ..families import Family
from ..views import View

SPARE_DISK = 0.1  # the share of the disk that features never take
_PROJECTORS = ("multi_modal_projector", "connector")


def projector_of(model: Any) -> nn.Module:
    [projector] = [part for name, part in model.base_model.named_children() if name in _PROJECTORS]
    return projector


class KeptVision(Vision):
    """With a `projector` that is being trained, its input is kept, and it is run every time."""

    def __init__(
        self,
        model: Any,
        processor: Any,
        family: Family,
        folder: Path | None,  # None: keep nothing
        projector: nn.Module | None = None,
    ) -> None:
        super().__init__(model, processor, family, max_bytes=0)
        self._folder, self._projector, self._device = folder, projector, lambda: model.device
        self._has_run = False  # until it has, the shape of the tower's output is not known
        self._projected = torch.empty(0)
        self.kept, self.seconds = 0, 0.0  # of the pictures that this process has put on disk
        self.kept_before = sum(1 for _ in folder.glob("*.safetensors")) if folder else 0
        if projector is not None:
            projector.register_forward_pre_hook(self._note_input)

    def encode(self, view: View) -> Encoded:
        if view.tiles or self._folder is None:
            return super().encode(view)
        path = self._folder / f"{view.key.hex()[:32]}.safetensors"
        if path.exists() and self._has_run:
            return self._read(path)
        started, encoded = time.monotonic(), super().encode(view)
        self._has_run = True
        if not path.exists() and _has_room(self._folder):
            self._write(path, encoded)
            self.kept += 1
            self.seconds += time.monotonic() - started
        return encoded

    def _note_input(self, projector: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        self._projected = inputs[0]

    def _write(self, path: Path, encoded: Encoded) -> None:
        tensors = {
            "ids": torch.tensor(encoded.ids),
            "shape": torch.tensor(encoded.features.shape),
            "features": encoded.features if self._projector is None else self._projected,
            **{f"deep{layer}": each for layer, each in enumerate(encoded.deep_features)},
            **({} if encoded.grid_thw is None else {"grid": encoded.grid_thw}),
        }
        with replacing(path) as partial:
            save_file({name: each.detach().contiguous() for name, each in tensors.items()}, partial)

    def _read(self, path: Path) -> Encoded:
        tensors = load_file(path, str(self._device()))
        layers = range(sum(name.startswith("deep") for name in tensors))
        deep = [tensors[f"deep{layer}"] for layer in layers]
        kept = Encoded(tensors["ids"].tolist(), tensors["features"], deep, tensors.get("grid"))
        if self._projector is None:
            return kept
        features = self._projector(kept.features).reshape(tensors["shape"].tolist())
        return replace(kept, features=features)


def _has_room(folder: Path) -> bool:
    disk = shutil.disk_usage(folder)
    return disk.free > SPARE_DISK * disk.total
