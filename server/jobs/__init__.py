"""Durable background jobs. docs/jobs.md describes them, and `kind.py` how to add a kind."""
