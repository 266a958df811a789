"""The words of a passage that answer a question, by an encoder that points at them."""

from typing import Any, NamedTuple, Protocol

_MOST_TOKENS = 448  # of a question and a passage together
_LONGEST_QUESTION = 400  # characters. Its end is kept.
_LONGEST_QUOTE = 30  # tokens


class Quote(NamedTuple):
    text: str
    odds: float  # the log-odds that it answers, against the passage holding no answer


class Quoter(Protocol):
    async def quote(self, question: str, passage: str) -> Quote:
        """The likeliest, however unlikely."""
        ...


class EncoderQuoter:
    def __init__(self, name: str, device: str | None = None) -> None:
        """Download and load a hub model, or load a folder. This blocks."""
        from torch import bfloat16
        from transformers import AutoModelForQuestionAnswering, AutoTokenizer

        from .linears import PackedLinear, can_pack, has_bfloat16, replace_linears
        from .worker import Worker

        self._worker, self._tokenizer = Worker(device), AutoTokenizer.from_pretrained(name)
        model, loading = AutoModelForQuestionAnswering.from_pretrained(
            name, dtype="float32", output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError("it was not trained to answer questions by quoting")
        self._model: Any = model.to(self._worker.device)
        is_tried = model.config.model_type == "roberta"  # others may read their layers' weights
        if is_tried and can_pack(model) and has_bfloat16():
            replace_linears(model.base_model, lambda linear: PackedLinear(linear, bfloat16))

    async def quote(self, question: str, passage: str) -> Quote:
        pair = question[-_LONGEST_QUESTION:], " ".join(passage.split())
        return await self._worker.run(self._quote, pair)

    def _quote(self, pair: tuple[str, str]) -> Quote:
        inputs = self._tokenizer(
            *pair,
            truncation=True,
            max_length=_MOST_TOKENS,
            split_special_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        own = [at for at, part in enumerate(inputs.sequence_ids()) if part == 1]
        if not own:
            return Quote("", -99)
        offsets = inputs.pop("offset_mapping")[0, own].tolist()
        output = self._model(**inputs.to(self._worker.device))
        starts, ends = output.start_logits[0].cpu(), output.end_logits[0].cpu()
        odds = starts[own, None] + ends[own] - starts[0] - ends[0]  # the first token is "none"
        is_span = odds.new_ones(odds.shape).triu().tril(_LONGEST_QUOTE).bool()
        first, last = divmod(int(odds.where(is_span, -99).argmax()), len(own))
        return Quote(pair[1][offsets[first][0] : offsets[last][1]], float(odds[first, last]))
