"""Calibration: a better locator from the user's own boxes, with no change to the model.

sightings = [await sight(model, question, image, file) for …]   # a draft answer each
outcome = calibrate(model, sightings)                           # arithmetic on those
outcome.calibration.save(folder)
"""
