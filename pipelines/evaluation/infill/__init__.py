"""Measuring infilling: hide a real step, fill its gap, and see how near the result comes."""
