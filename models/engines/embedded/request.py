"""One call to the embedded engine: it is handed logits, chooses tokens and emits their text."""

import codecs
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np
import torch

from ...engine import Completion, Decoding, Delta, Features, Token, Usage
from ...errors import EngineError, InputError, ViscotError
from ...types import FinishReason
from ...views import View
from .adapters import Adapter
from .attention import Gaze
from .drafts import GIVEN_TOKENS, continuation, rest_of
from .memory import Memory
from .vocabulary import Vocabulary, unenforceable

Output = Delta | Completion | Exception

_GREEDY = 1e-5  # a temperature


class Request:
    def __init__(
        self,
        ids: list[int],
        views: list[View],
        decoding: Decoding,
        adapter: Adapter | None,
        vocabulary: Vocabulary,
        given: Sequence[int] = (),
    ) -> None:
        self.ids, self.views, self.decoding, self.adapter = ids, views, decoding, adapter
        self.emit: Callable[[Output], object] = lambda output: None
        self.done = False

        # Set when the prompt is read.
        self.content: list[int] = []  # the cache's key for the tokens so far
        self.memory = Memory()
        self.unread: list[int] = []  # the last tokens, which the memory lacks
        self.position = 0  # of the first of those; not its number where images take two axes
        self.room = 0  # tokens that may be written
        self.usage = Usage()
        self.gaze: Gaze | None = None
        self.features: Features | None = None

        self._vocabulary, self._given = vocabulary, given
        self._is_sample = decoding.temperature >= _GREEDY and not given
        self.is_seeded = self._is_sample and decoding.seed is not None
        self._matcher = vocabulary.matcher(decoding)
        seed = secrets.randbits(63) if decoding.seed is None else decoding.seed
        self._random = torch.Generator().manual_seed(seed)
        self._characters = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._tokens: list[Token] = []
        self._text, self._sent = "", 0
        self._written: list[int] = []
        self._expected = vocabulary.tokens(f" {decoding.expected}")
        self._source = [*self._expected, *vocabulary.tokens(f" {decoding.in_view}"), *ids]
        self._is_steered = bool(
            decoding.presence_penalty
            or decoding.frequency_penalty
            or decoding.repetition_penalty != 1
            or decoding.logit_bias
        )
        if any(not 0 <= token < vocabulary.known for token in decoding.logit_bias or ()):
            message = f"This model's token ids are from 0 to {vocabulary.known - 1}."
            raise InputError(message, param="logit_bias")

    @property
    def is_reading(self) -> bool:
        """Whether more of its prompt is left than the one token that any step reads."""
        return len(self.unread) > 1

    @property
    def nbytes(self) -> int:
        """Of keys and values, with its loans. Of a prompt's samples, only the first has those."""
        lent = sum(store.nbytes for stores in self.memory.borrowed.values() for store in stores)
        is_later = self._is_sample and self.usage.cached_tokens + 1 == self.usage.prompt_tokens
        return self.memory.nbytes + lent * (not is_later)

    def advance(self, logits: torch.Tensor) -> None:
        """Choose the next token from its logits, [vocabulary], and report it."""
        logprobs = logits.log_softmax(-1)
        chosen = self._choose(self._steered(logits) if self._is_steered else logprobs)
        self._written.append(chosen)
        self.content.append(chosen)
        self.unread = [chosen]
        self.usage += Usage(completion_tokens=1)
        if self.gaze:
            self.gaze.count(wrote=chosen not in self._vocabulary.ends)
        if chosen in self._vocabulary.ends:
            return self._finish("stop", ())
        token = self._describe(chosen, logprobs)
        self._tokens.append(token)
        if self.decoding.keep_special_tokens or chosen not in self._vocabulary.special:
            self._text += self._characters.decode(self._vocabulary.spelling(chosen))
        if stops := [at for stop in self.decoding.stop if (at := self._text.find(stop)) >= 0]:
            self._text = self._text[: min(stops)]
            self._finish("stop", (token,))
        elif len(self._tokens) == len(self._given) or (
            self._matcher and self._matcher.is_stopped()
        ):
            self._finish("stop", (token,))
        elif len(self._tokens) >= self.room and not self._given:
            self._finish("length", (token,))
        else:
            self._send(len(self._text) - self._possible_stop(), (token,))

    def draft(self, most: int) -> list[int]:
        """What is expected, or up to so many likely tokens.

        A seeded sample takes none, nor one that shares its prompt's memory: there may be many.
        """
        if self._given:
            return list(self._given[len(self._written) : -1][:GIVEN_TOKENS])
        if self.is_seeded or (self.memory.borrowed and self._is_sample):
            return []
        written, room = self._written, self.room - len(self._tokens) - 1
        likely = rest_of(self._expected, written) or continuation(written, self._source, most)
        likely = likely[:room]
        return list(takewhile(lambda token: token not in self._vocabulary.special, likely))

    def check(self, draft: Sequence[int], logits: torch.Tensor) -> None:
        """Advance for as long as the draft was right. `logits` are [1 + draft, vocabulary]."""
        right, read = 0, len(self.unread)
        self.advance(logits[0])
        while right < len(draft) and not self.done and self.content[-1] == draft[right]:
            right += 1
            self.advance(logits[right])
        self.position += read + right
        self.memory.length -= len(draft) - right

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, ViscotError):
            cause, error = error, EngineError(f"The model failed: {error!r}")
            error.__cause__ = cause
        self._emit(error)
        self.done = True

    def _steered(self, logits: torch.Tensor) -> torch.Tensor:
        """Log-probabilities after the bias and the penalties, in vLLM's order."""
        decoding, logits = self.decoding, logits.to(torch.float64, copy=True)
        if bias := decoding.logit_bias:
            logits[list(bias)] += logits.new_tensor(list(bias.values()))
        if (penalty := decoding.repetition_penalty) != 1:
            seen = [token for token in {*self.ids, *self._written} if token < len(logits)]
            own = logits[seen]
            logits[seen] = torch.where(own < 0, own * penalty, own / penalty)
        tokens, counts = torch.tensor(self._written, dtype=torch.long).unique(return_counts=True)
        logits[tokens] -= counts * decoding.frequency_penalty + decoding.presence_penalty
        return logits.log_softmax(-1)

    def _choose(self, logprobs: torch.Tensor) -> int:
        if self._given:
            return self._given[len(self._written)]
        if self._matcher is None:
            return self._sample(logprobs)
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logprobs)] > 0
        chosen = self._sample(logprobs.masked_fill(~torch.from_numpy(allowed), -torch.inf))
        if not self._matcher.consume_token(chosen):
            raise unenforceable(self._matcher)
        return chosen

    def _sample(self, logprobs: torch.Tensor) -> int:
        if self.decoding.temperature < _GREEDY:
            return int(logprobs.argmax())
        probabilities = (logprobs / self.decoding.temperature).softmax(-1)
        if self.decoding.min_p:
            probabilities[probabilities < self.decoding.min_p * probabilities.max()] = 0
        if 0 < self.decoding.top_k < len(probabilities):
            probabilities[probabilities < probabilities.topk(self.decoding.top_k).values[-1]] = 0
        if self.decoding.top_p < 1:
            ranked, order = (probabilities / probabilities.sum()).sort(descending=True)
            probabilities[order[1:][ranked.cumsum(-1)[:-1] >= self.decoding.top_p]] = 0
        return int(torch.multinomial(probabilities, 1, generator=self._random))

    def _describe(self, chosen: int, logprobs: torch.Tensor) -> Token:
        text, best = self._vocabulary.text, logprobs.topk(self.decoding.top_logprobs).indices
        alternatives = tuple(Token(text(each), float(logprobs[each])) for each in best.tolist())
        return Token(text(chosen), float(logprobs[chosen]), alternatives)

    def _possible_stop(self) -> int:
        """How many of the last characters could yet turn out to begin a stop string."""
        starts = (stop[:n] for stop in self.decoding.stop for n in range(1, len(stop)))
        return max((len(start) for start in starts if self._text.endswith(start)), default=0)

    def _send(self, until: int, tokens: tuple[Token, ...]) -> None:
        self._emit(Delta(self._text[self._sent : until], tokens))
        self._sent = max(self._sent, until)

    def _finish(self, reason: FinishReason, tokens: tuple[Token, ...]) -> None:
        self._send(len(self._text), tokens)
        maps = self.gaze.maps() if self.gaze else None
        mean = np.mean(list(maps.values()), axis=0) if maps else None
        written = tuple(self._tokens)
        self._emit(Completion(self._text, written, reason, self.usage, mean, maps, self.features))
        self.done = True

    def _emit(self, output: Output) -> None:
        with suppress(RuntimeError):  # the caller's event loop has closed
            self.emit(output)
