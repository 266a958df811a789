"""A JSON Schema, as the tree of what to look for."""

from .tree import MAX_DEPTH, MAX_LEAVES, parse
