"""Images with a red and a blue mark, and an engine whose features and attention show them."""

import random
from dataclasses import replace

import numpy as np
from PIL import Image

from support.labelled import write_rows
from support.pictures import grain
from support.scripted import ScriptedEngine
from viscot.models.engine import Capability, Completion, Features, pictures_in, usual_heads
from viscot.models.families import family_of

CELL = 100  # px
GRAIN = grain(8 * CELL, 8 * CELL)  # so that the map alone places a box
COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255)}
HEADS = [(layer, head) for layer in range(4) for head in range(4)]
SHARP = (3, 1)  # outside the layers that are watched by default


def marks(seed):
    """An image of 8 × 8 cells, and the box of each colour's mark."""
    image, boxes = Image.new("RGB", (8 * CELL, 8 * CELL), "white"), {}
    for colour, cell in zip(COLOURS, random.Random(seed).sample(range(64), 2), strict=True):
        y, x = (CELL * each for each in divmod(cell, 8))
        boxes[colour] = [x, y, x + CELL, y + CELL]
        image.paste(COLOURS[colour], boxes[colour])
    return Image.blend(image, GRAIN, 0.04), boxes


def marked_questions(path, images):
    rows = []
    for seed in range(images):
        image, boxes = marks(seed)
        image.save(path.parent / f"{seed}.png", compress_level=1)
        rows += [
            {"image": f"{seed}.png", "question": f"What is {colour}?", "bboxs": [box]}
            for colour, box in boxes.items()
        ]
    return write_rows(path, rows)


class ObservantEngine(ScriptedEngine):
    """Its image tokens are the cells' colours. No head but the `sharp` looks where it should."""

    def __init__(self, script=lambda call: "mark", sharp=(), family="smolvlm"):
        able = Capability.IMAGES, Capability.ATTENTION, Capability.FEATURES
        super().__init__(script, family=family_of({"model_type": family}), capabilities=able)
        self.sharp = sharp

    async def generate(self, messages, decoding):
        async for output in super().generate(messages, decoding):
            watched = isinstance(output, Completion) and decoding.attention
            yield self._observed(output, messages, decoding) if watched else output

    def _observed(self, completion, messages, decoding):
        view = pictures_in(messages)[0].view(self.family)
        cells = np.asarray(view.resize((8, 8), Image.Resampling.NEAREST), np.float32) / 255
        wanted = np.float32(COLOURS["red" if "red" in messages[-1].text else "blue"]) / 255
        random = np.random.default_rng(len(self.calls))
        maps = dict(zip(HEADS, random.random((len(HEADS), 8, 8), np.float32) / 100, strict=True))
        for head in self.sharp:
            maps[head] = maps[head] / 100 + (np.abs(cells - wanted).sum(2) < 0.1)
        heads = HEADS if decoding.heads == "all" else decoding.heads
        by_head = {head: maps[head] for head in heads or usual_heads(self.family, HEADS)}
        return replace(
            completion,
            attention=np.mean(list(by_head.values()), 0),
            by_head=by_head,
            features=Features(cells, np.tile(wanted, (4, 1))) if decoding.features else None,
        )
