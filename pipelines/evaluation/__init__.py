"""Measuring both papers' methods on a user's data. docs/benchmarks.md gives the method."""
