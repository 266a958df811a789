"""A shared engine as one user sees it: under a name, with any adapter, leased for each call."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import replace
from pathlib import Path

from .engine import Completion, Decoding, Delta, Engine, Message

Lease = Callable[[], AbstractAsyncContextManager[Engine]]


class AdaptedEngine:
    def __init__(
        self,
        engine: Engine,
        name: str,
        *,
        revision: str | None = None,
        adapter: Path | None = None,
        lease: Lease | None = None,
    ) -> None:
        """Where `engine` may be unloaded between calls, `lease` holds its like for each of them."""
        self.name, self.revision, self.adapter = name, revision, adapter
        self.family, self.capabilities = engine.family, engine.capabilities
        self._lease: Lease = lease or (lambda: nullcontext(engine))

    async def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        decoding = replace(decoding, adapter=decoding.adapter or self.adapter)
        async with (
            self._lease() as engine,
            aclosing(engine.generate(messages, decoding)) as outputs,
        ):
            async for output in outputs:
                yield output

    async def close(self) -> None:
        """The engine is shared, and is its owner's to close."""
