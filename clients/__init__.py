"""The `viscot` command. Knows HTTP, not models."""
