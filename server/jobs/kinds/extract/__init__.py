"""The `extract` job, and the tables that it writes."""
