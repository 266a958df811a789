"""The model's two kinds of step: read one prompt's pictures, or extend several sequences."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, product
from typing import Any

import numpy as np
import torch

from ...engine import Decoding, Features, Head, Usage, usual_heads
from ...errors import InputError
from ...families import TEXT_ONLY, Family
from ..prompts import context_exceeded
from .adapters import adapted
from .attention import Gaze, Span
from .llama import LlamaStep
from .memory import Memory, PrefixCache
from .request import Request
from .vision import Encoded, Vision


class Network:
    def __init__(self, model: Any, processor: Any, family: Family, cache_bytes: int) -> None:
        self._model, self._family = model, family
        text = model.config.get_text_config()
        self.context: int = text.max_position_embeddings
        share = 0 if family is TEXT_ONLY else cache_bytes // 4
        self.vision = None if family is TEXT_ONLY else Vision(model, processor, family, share)
        self.prefixes = PrefixCache(cache_bytes - share)
        self._all_heads = list(
            product(range(text.num_hidden_layers), range(text.num_attention_heads))
        )
        self._usual_heads = usual_heads(family, self._all_heads)
        self._three_axes = hasattr(model.base_model, "get_rope_index")
        self._llama_step = LlamaStep.of(model)

    def prefill(self, request: Request) -> torch.Tensor | None:
        """Read up to the last picture, from where no earlier prompt is the same.

        The text after it is left to the next step, which reads a draft and other sequences too.
        A prompt that can't be parted is read whole. Only that returns logits, [vocabulary].
        A seeded sample starts from the cache as its repeat will, or the two would round otherwise.
        """
        ids, pictures = self._expand(request)
        is_image = ids == (self.vision.token_id if self.vision else -1)
        causal = self._family.causal_prompt  # if not, every token depends on the whole prompt
        known = np.array(request.content[:-1])  # the last token is read anew, for its logits
        request.memory = self.prefixes.longest(known) if causal else Memory()
        start, room = request.memory.length, self.context - len(ids)
        request.room = min(request.decoding.max_tokens or room, room)
        request.usage = Usage(len(ids), start, 0, int(is_image.sum()))
        if request.decoding.attention and pictures:
            request.gaze = self._gaze(request, pictures, is_image)
        positions = self._positions(ids, is_image, [picture for _, picture in pictures])
        stop = max(start, len(known) * request.is_seeded, *(end for end, _ in pictures))
        if request.decoding.features or not causal:
            stop = len(ids)
        request.unread = ids[stop:].tolist()
        request.position = int(positions.max()) + 1 - len(request.unread)
        if stop == start:
            return None
        extra: dict[str, Any] = {
            "logits_to_keep": 1,
            "output_hidden_states": request.decoding.features,
        }
        if self.vision and (unread := [picture for end, picture in pictures if end > start]):
            extra["mm_encoder_outputs"] = {"image": self.vision.as_output(unread)}
        span = Span(request.memory, stop - start, causal, None if request.unread else request.gaze)
        with adapted([request.adapter]), _reading([span]):
            output = self._forward(ids[start:stop], positions[..., start:stop], [span], **extra)
        if request.decoding.features and self.vision and pictures:
            grid = self.vision.grid(request.views[0], pictures[0][1])
            request.features = _features(pictures[0][1], grid, output.hidden_states)
        if request.is_seeded and request.unread:
            self.remember(request)
            if (shared := self.prefixes.longest(known)).length == stop:
                request.memory = shared
        return None if request.unread else output.logits[0, 0].float().cpu()

    def decode(
        self, requests: Sequence[Request], drafts: Sequence[list[int]]
    ) -> Sequence[torch.Tensor]:
        """Read each one's unread tokens and its draft. It gets logits, [1 + draft, vocabulary]."""
        unread = [(r, [*r.unread, *draft]) for r, draft in zip(requests, drafts, strict=True)]
        ids = self._tensor([token for _, own in unread for token in own])
        positions = self._tensor([[r.position + at for r, own in unread for at in range(len(own))]])
        spans = [
            Span(r.memory, len(own), True, r.gaze, len(own) - len(r.unread)) for r, own in unread
        ]
        positions = positions.expand(3, 1, -1) if self._three_axes else positions
        adapters = [request.adapter for request, own in unread for _ in own]
        counts = [1 + len(draft) for draft in drafts]
        ends = zip(accumulate(span.count for span in spans), counts, strict=True)
        wanted = self._tensor([row for end, count in ends for row in range(end - count, end)])
        with adapted(adapters), _reading(spans):
            if self._llama_step and not any(adapters):
                logits = self._llama_step(ids, positions, spans, wanted)
            else:
                logits = self._forward(ids, positions, spans, logits_to_keep=wanted).logits[0]
        return logits.float().cpu().split(counts)

    def remember(self, request: Request) -> None:
        """Nothing goes on from a text that was only scored, so that is left out."""
        length = request.memory.length
        if request.decoding.given:
            length = min(length, request.usage.prompt_tokens)
        if self._family.causal_prompt and length:
            self.prefixes.keep(np.array(request.content[:length]), request.memory)

    def touch_device(self) -> None:
        """After some CUDA errors, every later call in the process fails. Then so does this."""
        self._tensor([0]).tolist()

    def _gaze(
        self, request: Request, pictures: Sequence[tuple[int, Encoded]], is_image: torch.Tensor
    ) -> Gaze:
        assert self.vision is not None
        index = next((n for n, view in enumerate(request.views) if view.tiles), 0)
        view, (end, picture) = request.views[index], pictures[index]
        rows, columns = self.vision.grid(view, picture)
        rows *= sum(map(len, view.tiles)) or 1
        own = is_image[:end].nonzero()[-picture.ids.count(self.vision.token_id) :, 0]
        # Close-ups come before the small view.
        return Gaze(self._heads(request.decoding), own[: rows * columns], (rows, columns))

    def _heads(self, decoding: Decoding) -> Sequence[Head]:
        if decoding.heads == "all":
            return self._all_heads
        if unknown := set(decoding.heads).difference(self._all_heads):
            raise InputError(f"This model has no attention head {min(unknown)}.", param="model")
        return decoding.heads or self._usual_heads

    def _expand(self, request: Request) -> tuple[torch.Tensor, list[tuple[int, Encoded]]]:
        """Replace each placeholder by its picture's tokens. Also says where each picture ends."""
        if self.vision and request.ids.count(self.vision.token_id) != len(request.views):
            raise InputError("The model's chat template has no place for an image in that turn.")
        ids, pictures, views = [], [], iter(request.views)
        for token in request.ids:
            if self.vision is None or token != self.vision.token_id:
                ids.append(token)
                request.content.append(token)
                continue
            view = next(views)
            picture = self.vision.encode(view)
            after_last = len(picture.ids) - picture.ids[::-1].index(token)
            pictures.append((len(ids) + after_last, picture))
            ids += picture.ids
            mark = _negative(view.key)
            request.content += [mark if each == token else each for each in picture.ids]
            least = len(request.ids) + sum(len(p.ids) - 1 for _, p in pictures)
            if least >= self.context:
                raise context_exceeded(least, self.context)
        scope = request.decoding.cache_salt, request.adapter and request.adapter.key
        if any(scope):  # sequences that differ in their first token share no keys or values
            request.content[0] = _negative(hashlib.sha256(f"{ids[0]} {scope}".encode()).digest())
        return self._tensor(ids), pictures

    def _positions(
        self, ids: torch.Tensor, is_image: torch.Tensor, pictures: Sequence[Encoded]
    ) -> torch.Tensor:
        """[1, tokens], or [3, 1, tokens] where an image token has a time, a row and a column."""
        grids = [picture.grid_thw for picture in pictures if picture.grid_thw is not None]
        if not self._three_axes:
            return torch.arange(len(ids), device=ids.device)[None]
        return self._model.base_model.get_rope_index(
            ids[None], is_image[None].int(), image_grid_thw=torch.cat(grids) if grids else None
        )[0]

    def _forward(
        self, ids: torch.Tensor, positions: torch.Tensor, spans: list[Span], **extra: Any
    ) -> Any:
        return self._model(
            input_ids=ids[None], position_ids=positions, spans=spans, use_cache=False, **extra
        )

    def _tensor(self, values: list[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self._model.device)


@contextmanager
def _reading(spans: Sequence[Span]) -> Iterator[None]:
    """Their memories grow once every layer has written to them."""
    for gaze in filter(None, (span.gaze for span in spans)):
        gaze.step.clear()
    yield
    for span in spans:
        span.memory.length += span.count


def _features(picture: Encoded, grid: tuple[int, int], states: Sequence[torch.Tensor]) -> Features:
    """`states` are [1, tokens, hidden size]: the embeddings, and then each layer's output."""
    image = picture.features.flatten(0, -2)[: grid[0] * grid[1]].unflatten(0, grid)
    prompt = torch.stack([state[0, -1] for state in states[1:]])
    return Features(image.to("cpu", torch.float32, copy=True).numpy(), prompt.float().cpu().numpy())


def _negative(digest: bytes) -> int:
    """A number that stands for some content, and that no token has as its id."""
    return -1 - (int.from_bytes(digest[:8]) >> 1)
