"""Extraction against labelled files, field by field."""
