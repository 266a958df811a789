"""Values that the page's text can't give alone. The model looks, as it does for a question."""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress

from ....models.engine import Decoding, Message, Picture
from ... import visual_cot
from ...events import Notice, result_of
from ...pages.decoder import Page
from ...visual_cot import Aids, Answer, Options
from ...visual_cot.pipeline import Event
from .. import asking
from .dossier import Dossier
from .results import UNSURE, Field
from .values import convert
from .wanted import Wanted

_COMPOSED_TOKENS = 256


async def seen(wanted: Wanted, question: str, dossier: Dossier) -> Field:
    """The answer to a question, converted to the leaf's type."""
    answer = await _asked(question, dossier, Decoding())
    chance = UNSURE if answer.confidence is None else answer.confidence
    if answer.status == "not_found":
        return Field(None, "not_found", chance)
    if not (value := convert(answer.text, wanted.leaf, dossier.conventions)):
        return Field(None, "not_found", 1 - chance)
    if value.is_sure:
        return Field(value.value, answer.status, chance, answer.evidence, answer.readings)
    return Field(value.value, "unverified", chance / 2, answer.evidence)


async def composed(wanted: Wanted, dossier: Dossier) -> Field:
    """A yes, a choice or a summary, in the model's own words. It may say that there is none."""
    leaf, key = wanted.leaf, wanted.name
    own = {"enum": list(leaf.enum)} if leaf.enum else {"type": leaf.type}
    schema = {
        "type": "object",
        "properties": {key: {"anyOf": [own, {"type": "null"}]}},
        "required": [key],
        "additionalProperties": False,
    }
    choices = f" It is one of {json.dumps(leaf.enum, ensure_ascii=False)}." if leaf.enum else ""
    decoding = Decoding(_COMPOSED_TOKENS, json_schema=schema)
    answer = await _asked(wanted.question + choices, dossier, decoding)
    if answer.finish_reason == "length":
        message = f"The model's {key} ran past {_COMPOSED_TOKENS} tokens, and is not given."
        dossier.warnings[Notice("answer_cut_short", message)] = None
    with suppress(ValueError, KeyError, TypeError):  # cut short, or the server enforces no schema
        said = json.loads(answer.text)[key]
        if said in leaf.enum:
            return Field(said, "unverified", answer.confidence or UNSURE, answer.evidence)
        text = said if isinstance(said, str) else json.dumps(said)
        if said is not None and (value := convert(text, leaf, dossier.conventions)):
            return Field(value.value, "unverified", answer.confidence or UNSURE, answer.evidence)
    return Field(None, "not_found", UNSURE)


async def _asked(question: str, dossier: Dossier, decoding: Decoding) -> Answer:
    run, options = dossier.run, Options(decoding=decoding)

    def passes(page: Page, asked: str, aids: Aids) -> AsyncGenerator[Event]:
        messages = [*dossier.instructions, Message.user(Picture(page.image), asked)]
        return visual_cot.answer(run.model, messages, options, aids)

    with run.timing("answer"):
        events = asking.through(
            run.model, passes, dossier.document, question, options, dossier.desk
        )
        answer = await result_of(events, Answer)
    run.usage += answer.usage
    return answer
