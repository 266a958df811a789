"""Whole files: finding the pages that matter, answering there, and filling in a schema."""
