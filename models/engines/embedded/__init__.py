"""The embedded engine: a transformers model on a CPU, a CUDA GPU or an Apple GPU."""

from .engine import EmbeddedEngine
