"""Open-vocabulary detectors, which box a thing by its name."""

from .detector import Detection, Detector

DEFAULT_DETECTOR = "google/owlvit-base-patch32"


def load_detector(name: str, device: str | None = None) -> Detector:
    """Download and load a hub model or a folder. This blocks, and only this imports torch."""
    from .zero_shot import ZeroShotDetector

    return ZeroShotDetector(name, device)
