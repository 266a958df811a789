"""transformers' own `generate`, as the authors' scripts use it."""

from typing import Any

from PIL.Image import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from viscot.models.worker import best_device
from viscot.pipelines.pages.decoder import read_page

from .workload import TOKENS, Model, Task


class Plain:
    def __init__(self, model: Model) -> None:
        self._model, device = model, best_device()
        self._processor = AutoProcessor.from_pretrained(model.folder)
        self._network: Any = AutoModelForImageTextToText.from_pretrained(
            model.folder, dtype="float32" if device == "cpu" else "auto", device_map=device
        )

    def two_calls(self, task: Task) -> float:
        view, crop = self._model.pictures(task)
        options = self._model.family.processor_options("low")
        return self._call(task, [view], options) + self._call(task, [view, crop], options)

    def tiled(self, task: Task) -> float:
        return self._call(task, [read_page(task.file).image], {})

    def _call(self, task: Task, images: list[Image], options: dict[str, Any]) -> float:
        content = [*({"type": "image"} for _ in images), {"type": "text", "text": task.question}]
        prompt = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = self._processor(text=prompt, images=images, return_tensors="pt", **options)
        inputs = inputs.to(self._network.device, self._network.dtype)
        self._network.generate(
            **inputs, do_sample=False, min_new_tokens=TOKENS, max_new_tokens=TOKENS
        )
        image_tokens = (inputs["input_ids"] == self._network.config.image_token_id).sum()
        return int(image_tokens) / self._model.tile_tokens
