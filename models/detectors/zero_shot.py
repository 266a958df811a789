"""transformers' zero-shot object detectors: OWL-ViT, OWLv2, Grounding DINO and the like."""

import re
from types import SimpleNamespace
from typing import Any

import torch
from cachetools import LRUCache
from PIL.Image import Image
from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

from ..checkpoints import fetch
from ..errors import EngineUnavailable
from ..worker import Worker
from .detector import Detection
from .matches import KEPT_IMAGES, key_of, matches_in, view_of

_OWLS = ("owlvit", "owlv2")
_THRESHOLDS = {"owlvit": 0.1}  # other families keep their processor's own


class ZeroShotDetector:
    def __init__(self, name: str, device: str | None = None) -> None:
        """Download and load it. This blocks."""
        self.name, self._worker = name, Worker(device)
        checkpoint = fetch(name)
        self._family: str = checkpoint.config.get("model_type", "")
        # Deformable attention, which the others use, is not sound in 16 bits.
        self._dtype = self._worker.dtype if self._family in _OWLS else torch.float32
        loaded: Any = AutoModelForZeroShotObjectDetection.from_pretrained(
            checkpoint.folder, dtype=self._dtype, output_loading_info=True, trust_remote_code=False
        )
        if missing := loaded[1]["missing_keys"]:
            raise EngineUnavailable(f"It lacks {len(missing)} tensors, such as {min(missing)}.")
        self._model = loaded[0].to(self._worker.device).eval()
        self._processor: Any = AutoProcessor.from_pretrained(
            checkpoint.folder, trust_remote_code=False
        )
        config = self._model.config
        self._max_tokens = getattr(config, "max_text_len", None) or (
            config.text_config.max_position_embeddings
        )
        self._features = LRUCache[bytes, torch.Tensor](KEPT_IMAGES)

    async def detect(self, image: Image, thing: str) -> list[Detection]:
        return await self._worker.run(lambda words: self._detect(image, words), thing)

    def _detect(self, image: Image, thing: str) -> list[Detection]:
        # Words alone: a full stop would begin another thing, and a control token end the text.
        words, view = " ".join(re.findall(r"[\w'-]+", thing.lower())), view_of(image)
        run = self._run_owl if self._family in _OWLS else self._run
        threshold = {"threshold": _THRESHOLDS[self._family]} if self._family in _THRESHOLDS else {}
        # OWLv2's processor allows for its padding here, and may leave boxes that lie in it.
        [found] = self._processor.post_process_grounded_object_detection(
            run(view, words), target_sizes=[(view.height, view.width)], **threshold
        )
        return matches_in(image, view, found["boxes"], found["scores"])

    def _run(self, view: Image, words: str) -> Any:
        return self._model(**self._inputs(images=view, text=[[words]]))

    def _run_owl(self, view: Image, words: str) -> Any:
        """Its forward pass in two halves, since the image's half is the same for every thing."""
        model, key = self._model, key_of(view)
        if key not in self._features:
            self._features[key] = model.image_embedder(**self._inputs(images=view))[0]
        grid = self._features[key]  # [1, rows, columns, width]
        patches = grid.flatten(1, 2)
        text = self._inputs(text=[f"a photo of a {words}"])
        query = getattr(model, self._family).get_text_features(**text).pooler_output
        return SimpleNamespace(
            logits=model.class_predictor(patches, query[None])[0].float(),
            pred_boxes=model.box_predictor(patches, grid).float(),
        )

    def _inputs(self, **given: Any) -> Any:
        inputs = self._processor(
            **given, truncation=True, max_length=self._max_tokens, return_tensors="pt"
        )
        return inputs.to(device=self._worker.device, dtype=self._dtype)
