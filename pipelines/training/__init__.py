"""Learning from the user's data: its annotation, a calibrated locator, and training samples."""
