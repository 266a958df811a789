"""Calibration: a better locator from the user's own boxes, with no change to the model."""

from .measures import BoxScores, Placed, box_scores, hits, position_only, variety

__all__ = ["BoxScores", "Placed", "box_scores", "hits", "position_only", "variety"]
