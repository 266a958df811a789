"""The embedder protocol: texts, and perhaps images, to unit vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

Vectors = NDArray[np.float32]  # [count, width]; rows of length 1, so a dot product is a cosine


class TextReader(Protocol):
    name: str
    max_tokens: int  # it reads no further into a text

    async def truncates(self, text: str) -> bool:
        """Whether the text is longer than `max_tokens`."""
        ...


class Embedder(TextReader, Protocol):
    paraphrase: float  # the cosine from which two texts say the same, on this model's scale

    async def embed_texts(self, texts: Sequence[str]) -> Vectors: ...


@runtime_checkable
class ImageEmbedder(Embedder, Protocol):
    """An embedder with eyes. Any other sees images through their captions."""

    async def embed_images(self, images: Sequence[Image]) -> Vectors: ...


def load_embedder(name: str, device: str | None = None) -> Embedder:
    """Download and load CLIP or a sentence encoder. This blocks.

    CLIP is named as open_clip names it: `ViT-L-14`, `ViT-B-32:laion2b_s34b_b79k`, `hf-hub:REPO`,
    or a folder with an open_clip_config.json. Any other name or folder is a sentence encoder's.
    """
    if (folder := Path(name).expanduser()).is_dir():
        is_clip = (folder / "open_clip_config.json").is_file()
        name = f"local-dir:{folder}" if is_clip else str(folder)
    else:
        is_clip = ":" in name or ("/" not in name and _is_clip_architecture(name))
    if is_clip:
        from .clip import ClipEmbedder

        return ClipEmbedder(name, device)
    from .sentence_encoder import SentenceEncoder

    return SentenceEncoder(name, device)


def _is_clip_architecture(name: str) -> bool:
    import open_clip

    return name in open_clip.list_models()
