"""A detector that was trained on a fixed list of things boxes those better than an open one."""

from typing import Any

import torch
from cachetools import LRUCache
from PIL.Image import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from ..checkpoints import fetch
from ..worker import Worker
from .detector import Detection, Detector
from .matches import KEPT_IMAGES, key_of, matches_in, view_of

THRESHOLD = 0.7  # that of DETR's authors' own examples


class CommonThingsFirst:
    def __init__(self, name: str, others: Detector, device: str | None = None) -> None:
        """Download and load it. This blocks."""
        self.name, self._others, self._worker = f"{name}+{others.name}", others, Worker(device)
        folder = fetch(name).folder
        model: Any = AutoModelForObjectDetection.from_pretrained(folder, trust_remote_code=False)
        self._model = model.to(self._worker.device).eval()
        self._processor: Any = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._labels = {
            text: label for label, text in model.config.id2label.items() if text != "N/A"
        }
        self._found = LRUCache[bytes, dict[str, torch.Tensor]](KEPT_IMAGES)

    async def detect(self, image: Image, thing: str) -> list[Detection]:
        word = thing.lower()
        names = word, word.removesuffix("s"), word.removesuffix("es")
        label = next((self._labels[name] for name in names if name in self._labels), None)
        if label is None:
            return await self._others.detect(image, thing)
        return await self._worker.run(lambda number: self._detect(image, number), label)

    def _detect(self, image: Image, label: int) -> list[Detection]:
        view = view_of(image)
        key = key_of(view)
        if key not in self._found:
            inputs = self._processor(images=view, return_tensors="pt").to(self._worker.device)
            [self._found[key]] = self._processor.post_process_object_detection(
                self._model(**inputs), THRESHOLD, [(view.height, view.width)]
            )
        found = self._found[key]
        own = found["labels"] == label
        return matches_in(image, view, found["boxes"][own], found["scores"][own])
