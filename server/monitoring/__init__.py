"""Metrics and logs. Both are made from a `Visit`, which has no place for what a user sent."""
