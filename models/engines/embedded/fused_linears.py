"""Linear layers that read the same rows, run as one product."""

from collections.abc import Sequence

import torch
from torch import nn


def join(module: nn.Module, names: Sequence[str]) -> None:
    """Each name stays a layer, so the module's own code runs as ever, and adapters find it."""
    joined = Joined([getattr(module, name) for name in names])
    for index, name in enumerate(names):
        setattr(module, name, _Part(joined, index))


class Joined(nn.Module):
    """`linear` gives the parts' outputs side by side."""

    def __init__(self, parts: Sequence[nn.Linear]) -> None:
        super().__init__()
        self._sizes = [part.out_features for part in parts]
        biases: list[torch.Tensor] = [part.bias for part in parts if part.bias is not None]
        self.linear = nn.Linear(parts[0].in_features, sum(self._sizes), False, device="meta")
        self.linear.weight = nn.Parameter(torch.cat([part.weight for part in parts]), False)
        if biases:
            self.linear.bias = nn.Parameter(torch.cat(biases), False)
        self._untaken: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}  # rows, and their output

    def take(self, index: int, rows: torch.Tensor) -> torch.Tensor:
        """One part's output. The others' are kept until they are taken too."""
        if index not in self._untaken or self._untaken[index][0] is not rows:
            outputs = self.linear(rows).split(self._sizes, dim=-1)
            self._untaken = {at: (rows, output) for at, output in enumerate(outputs)}
        return self._untaken.pop(index)[1]


class _Part(nn.Module):
    def __init__(self, joined: Joined, index: int) -> None:
        super().__init__()
        self.joined, self._index = joined, index

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.joined.take(self._index, rows)
