"""Names that requests and flags share with the models. It imports nothing, so clients can."""

from typing import Literal

Size = tuple[int, int]  # width, height
Detail = Literal["low", "high"]
FinishReason = Literal["stop", "length"]
EngineKind = Literal["vllm", "transformers", "openai"]
