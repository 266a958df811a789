"""The view that a detector looks at, and its boxes there as matches in the image."""

import hashlib

import torch
from PIL.Image import Image, Resampling
from torchvision.ops import nms

from .detector import Detection

MAX_MATCHES = 100
_SAME_THING = 0.3  # the IoU over which a fainter box is dropped
_LONGEST_SIDE = 1344  # no family looks at more, and processors work in floats at full size
_MAX_ASPECT = 4
KEPT_IMAGES = 8


def view_of(image: Image) -> Image:
    """A thin strip is widened, or too little of it would be left to look at."""
    longest = min(max(image.size), _LONGEST_SIDE)
    width, height = (
        max(round(side * longest / max(image.size)), -(-longest // _MAX_ASPECT))
        for side in image.size
    )
    return image.resize((width, height), Resampling.BICUBIC, reducing_gap=2).convert("RGB")


def key_of(view: Image) -> bytes:
    return hashlib.sha256(b"%d " % view.width + view.tobytes()).digest()


def matches_in(
    image: Image, view: Image, boxes: torch.Tensor, scores: torch.Tensor
) -> list[Detection]:
    boxes, scores = boxes.float().cpu(), scores.float().cpu()
    boxes = (boxes / torch.tensor(view.size * 2)).clamp(0, 1) * torch.tensor(image.size * 2)
    has_area = (boxes[:, 2:] > boxes[:, :2]).all(dim=1)
    boxes, scores = boxes[has_area], scores[has_area]
    kept = nms(boxes, scores, _SAME_THING)[:MAX_MATCHES]
    return [
        Detection((x0, y0, x1, y1), score)
        for (x0, y0, x1, y1), score in zip(boxes[kept].tolist(), scores[kept].tolist(), strict=True)
    ]
