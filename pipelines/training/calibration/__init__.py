"""Calibration: a better locator from the user's own boxes, with no change to the model.

sightings = [await sight(model, question, image, file) for …]   # a draft answer each
outcome = calibrate(model, sightings)                           # arithmetic on those
outcome.calibration.save(folder)
"""

from .contest import Entrant, Outcome, calibrate, require_enough
from .measures import BoxScores, Placed, box_scores, hits, position_only, variety
from .sightings import WHAT_IT_NEEDS, Sighting, require_insight, sight

__all__ = [
    "WHAT_IT_NEEDS",
    "BoxScores",
    "Entrant",
    "Outcome",
    "Placed",
    "Sighting",
    "box_scores",
    "calibrate",
    "hits",
    "position_only",
    "require_enough",
    "require_insight",
    "sight",
    "variety",
]
