"""The answer alone, without the white space and the full stop that models put around it."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from ...models.engine import Completion, Delta
from .options import Options

_SPACE = re.compile(r"(?<!\s)\s*\Z")
_SPACE_OR_FULL_STOP = re.compile(r"(?:(?<!\.)\.|(?<!\s))\s*\Z")


async def trimmed(
    outputs: AsyncGenerator[Delta | Completion], options: Options
) -> AsyncGenerator[Delta | Completion]:
    """What may prove to be the ending is held back, so the deltas add up to the final text."""
    is_exact = options.decoding.regex is not None  # every character was asked for
    ending = _SPACE_OR_FULL_STOP if options.brief else _SPACE
    sent, held = "", ""
    async with aclosing(outputs):
        async for output in outputs:
            if isinstance(output, Completion):
                yield replace(output, text=sent)
                continue
            text = held + output.text
            if not is_exact:
                whole = (sent + text).lstrip()
                cut = max(match.start() if (match := ending.search(whole)) else 0, len(sent))
                text, held = whole[len(sent) : cut], whole[cut:]
            sent += text
            if text or output.tokens:
                yield Delta(text, output.tokens)
