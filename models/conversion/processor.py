"""A processor that gives the token ids and the pixels that the authors' code gives."""

import json
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers
from tokenizers.models import BPE
from tokenizers.processors import TemplateProcessing
from transformers import LlavaImageProcessor, LlavaProcessor, TokenizersBackend
from transformers.tokenization_utils_base import generate_merges

from ..errors import EngineUnavailable

_SPACE = "▁"  # SentencePiece's mark for a space


def llava_processor(source: Path, config: Any) -> LlavaProcessor:
    side = config.vision_config.image_size
    return LlavaProcessor(
        # Its defaults are CLIP's, and it pads to a centred square in CLIP's mean colour.
        image_processor=LlavaImageProcessor(
            do_pad=True, size={"shortest_edge": side}, crop_size={"height": side, "width": side}
        ),
        tokenizer=_tokenizer(source, config),
        chat_template=Path(__file__).with_name("vicuna_v1.jinja").read_text("utf-8"),
        patch_size=config.vision_config.patch_size,
        num_additional_image_tokens=1,  # the class token, which the "default" strategy drops
        vision_feature_select_strategy=config.vision_feature_select_strategy,
    )


def _tokenizer(source: Path, config: Any) -> TokenizersBackend:
    """Not a LlamaTokenizer, which on loading replaces the rules for spaces with its own."""
    try:
        pieces = SentencePieceProcessor(model_proto=(source / "tokenizer.model").read_bytes())
        settings = json.loads((source / "tokenizer_config.json").read_bytes())
    except (OSError, RuntimeError, ValueError) as error:
        raise EngineUnavailable(
            f"{source} needs a readable tokenizer.model and tokenizer_config.json: {error}"
        ) from error
    if len(pieces) != config.image_token_index:
        raise EngineUnavailable(
            f"tokenizer.model has {len(pieces)} tokens, but the model {config.image_token_index}."
        )
    return TokenizersBackend(
        tokenizer_object=_llama_bpe(pieces, legacy=settings.get("legacy") is not False),
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
        pad_token="<unk>",
        extra_special_tokens={"image_token": "<image>"},
        padding_side="left",
        model_max_length=config.text_config.max_position_embeddings,
        clean_up_tokenization_spaces=False,
    )


def _llama_bpe(pieces: Any, legacy: bool) -> Tokenizer:
    """SentencePiece run apart on each stretch between special tokens, so each gains a space.

    llguidance and xgrammar know a Llama tokenizer by this normalizer and decoder.
    """
    vocabulary = {pieces.id_to_piece(index): index for index in range(len(pieces))}
    scores = {piece: pieces.get_score(index) for piece, index in vocabulary.items()}
    special = ["<unk>", "<s>", "</s>", "<image>"]
    unmerged = [*special, *(piece for piece, index in vocabulary.items() if pieces.is_byte(index))]
    merges = generate_merges(vocabulary, scores, skip_tokens=unmerged)
    backend = Tokenizer(BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    backend.add_special_tokens([AddedToken(token, normalized=False) for token in special])
    rules = [normalizers.Prepend(_SPACE), normalizers.Replace(" ", _SPACE)]
    if not legacy:
        # Then the text after </s> gains no space, though that after <image> still does, because
        # the authors encode it in a call of its own. A rule can't see which token came before,
        # but only a turn that follows </s> starts with USER.
        rules.append(normalizers.Replace(Regex(rf"\A{_SPACE}USER:"), "USER:"))
    backend.normalizer = normalizers.Sequence(rules)
    backend.decoder = decoders.Sequence(
        [
            decoders.Replace(_SPACE, " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    backend.post_processor = TemplateProcessing(
        single="<s> $A", pair="<s> $A <s> $B", special_tokens=[("<s>", pieces.bos_id())]
    )
    return backend
