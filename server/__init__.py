"""The HTTP server. Knows HTTP, not algorithms."""
