"""The two papers. Knows no HTTP and no particular engine."""
