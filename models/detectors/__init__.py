"""Detectors, which box a thing by its name."""

from .detector import Detection, Detector

DEFAULT_DETECTOR = "google/owlvit-base-patch32"
COMMON_THINGS = "facebook/detr-resnet-50"  # COCO's 80


def load_detector(name: str | None, device: str | None = None) -> Detector:
    """Download and load a hub model or a folder. This blocks, and only this imports torch."""
    from .common_things import CommonThingsFirst
    from .zero_shot import ZeroShotDetector

    if name:
        return ZeroShotDetector(name, device)
    return CommonThingsFirst(COMMON_THINGS, ZeroShotDetector(DEFAULT_DETECTOR, device), device)
