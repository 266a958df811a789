"""How well passages answer a question, by a cross-encoder."""

from collections.abc import Sequence
from typing import Any, Protocol

_MOST_TOKENS = 384  # of a question and a passage together


class Reranker(Protocol):
    async def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """For each passage, the log-odds that it answers the query."""
        ...


class CrossEncoderReranker:
    def __init__(self, name: str, device: str | None = None) -> None:
        """Download and load a hub model, or load a folder. This blocks."""
        from sentence_transformers import CrossEncoder
        from torch import nn

        from .worker import Worker

        self._worker = Worker(device)
        self._model: Any = CrossEncoder(
            name,
            device=str(self._worker.device),
            max_length=_MOST_TOKENS,
            activation_fn=nn.Identity(),
        )
        if self._model.num_labels != 1:
            raise ValueError(f"it gives {self._model.num_labels} scores for a passage, not one")
        self._batch = 1 if self._worker.device.type == "cpu" else 32  # a CPU pays for padding

    async def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        pairs = [(query, passage) for passage in passages]
        return await self._worker.batched(self._scores, pairs, max(self._batch, 8))

    def _scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return self._model.predict(pairs, batch_size=self._batch, show_progress_bar=False).tolist()
