"""The ways in which a model is shown its crops."""
