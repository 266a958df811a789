"""The loss: the cross-entropy of the assistant's tokens, averaged within each sample first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from ..engine import pictures_in
from ..engines.embedded.vision import Encoded, Vision
from ..errors import InputError
from ..families import Family
from ..views import View
from .corpus import Corpus, Sample
from .plan import Skipped
from .tokens import Marker

MAX_SKIPPED_IN_A_ROW = 100


@dataclass(frozen=True)
class Draw:
    corpus: Corpus
    number: int


@dataclass(frozen=True)
class Expanded:
    """A sample with each picture's placeholder replaced by its tokens."""

    ids: torch.Tensor  # [tokens]
    taught: torch.Tensor  # [tokens], of bool
    pictures: list[Encoded]


class Objective:
    """Stands in for the model's `forward`: under FSDP the tower and the projector have their
    weights only within that call, and a picture's tokens are known only once it is encoded."""

    def __init__(
        self,
        model: Any,
        family: Family,
        marker: Marker,
        vision: Vision,
        skipped: Callable[[Skipped], None],
    ) -> None:
        self._model, self._forward, self._family = model, model.forward, family
        self._marker, self._vision, self._skipped = marker, vision, skipped
        self._context = model.config.get_text_config().max_position_embeddings

    def forward(self, draws: Sequence[Draw]) -> dict[str, torch.Tensor]:
        return {"loss": self.loss([self._usable(draw) for draw in draws])}

    def loss(self, samples: Sequence[Expanded]) -> torch.Tensor:
        def padded(rows: list[torch.Tensor]) -> torch.Tensor:  # [samples, tokens]
            return pad_sequence(rows, batch_first=True).to(self._model.device)

        ids, taught = padded([s.ids for s in samples]), padded([s.taught for s in samples])
        present = padded([torch.ones_like(s.ids) for s in samples])
        pictures = [picture for sample in samples for picture in sample.pictures]
        logits = self._forward(
            input_ids=ids,
            attention_mask=present,
            position_ids=self._positions(ids, present, pictures),
            mm_encoder_outputs={"image": self._vision.as_output(pictures)},
            logits_to_keep=taught.roll(-1, 1),  # the positions before those that are taught
            use_cache=False,
        ).logits
        losses = cross_entropy(logits.flatten(0, -2).float(), ids[taught], reduction="none")
        return torch.stack([own.mean() for own in losses.split(taught.sum(1).tolist())]).mean()

    def expanded(self, sample: Sample) -> Expanded:
        tokens, marks = self._marker.marked(sample.messages, sample.only_last)
        views = [View.of(each, self._family, None) for each in pictures_in(sample.messages)]
        if tokens.count(self._vision.token_id) != len(views):
            raise InputError("The model's chat template has no place for an image in that turn.")
        pictures = [self._vision.encode(view) for view in views]
        ids, taught, waiting = [], [], iter(pictures)
        for token, mark in zip(tokens, marks, strict=True):
            run = next(waiting).ids if token == self._vision.token_id else [token]
            ids += run
            taught += [mark] * len(run)
        if len(ids) > self._context:
            raise InputError(
                f"It takes {len(ids):,} tokens, and the model holds {self._context:,}."
            )
        return Expanded(torch.tensor(ids), torch.tensor(taught), pictures)

    def _usable(self, draw: Draw) -> Expanded:
        """A bad sample gives its place to the next, as every process must take the same steps."""
        corpus, reason = draw.corpus, ""
        for offset in range(min(len(corpus), MAX_SKIPPED_IN_A_ROW)):
            number = (draw.number + offset) % len(corpus)
            try:
                return self.expanded(corpus[number])
            except (InputError, OSError) as error:
                reason = str(error)
                self._skipped(Skipped(label=corpus.label(number), reason=reason))
        raise InputError(f"The samples can't be used. The last one's fault: {reason}")

    def _positions(
        self, ids: torch.Tensor, present: torch.Tensor, pictures: Sequence[Encoded]
    ) -> torch.Tensor | None:
        """[3, samples, tokens] where an image token has a time, a row and a column."""
        if not (grids := [each.grid_thw for each in pictures if each.grid_thw is not None]):
            return None
        is_image = (ids == self._vision.token_id).int()
        return self._model.base_model.get_rope_index(
            ids, is_image, image_grid_thw=torch.cat(grids), attention_mask=present
        )[0]
