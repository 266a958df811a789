"""Weights, devices and each family's token layout. Knows no questions and no boxes."""
