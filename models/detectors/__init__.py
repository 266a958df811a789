"""Open-vocabulary detectors, which box a thing by its name."""

from .detector import Detection, Detector
