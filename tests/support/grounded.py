"""Results with a status and evidence that a test chooses, whatever grounding would have asked."""

from contextlib import aclosing
from dataclasses import replace

from viscot.pipelines import visual_cot
from viscot.pipelines.boxes import Box
from viscot.pipelines.grounding import Evidence
from viscot.server.service import dialogue

WORDS = [700, 100, 780, 120]
VERIFIED = {
    "status": "verified",
    "guess": "9.0",
    "confidence": 0.97,
    "evidence": (
        Evidence(Box(*WORDS), "=9.00", "ocr"),
        Evidence(Box(10, 10, 50, 30), "net", "ocr"),
    ),
}
NOT_FOUND = {"status": "not_found", "text": "", "guess": "9.0", "confidence": 0.8, "evidence": ()}


def concluding(monkeypatch, fields):
    """The passes run without aids, and their result gets `fields`, or what that makes of it.

    Returns the options and the aids of each call.
    """
    calls, real_locate = [], visual_cot.locate

    def changed(result):
        return replace(result, **(fields(result) if callable(fields) else fields))

    def standing_for(pipeline):
        async def events(*arguments):
            calls.append(arguments[-2:])
            async with aclosing(pipeline(*arguments[:-1])) as real:
                async for event in real:
                    if isinstance(event, visual_cot.Answer):
                        yield changed(event)
                    elif fields is not NOT_FOUND or isinstance(event, visual_cot.Step):
                        yield event

        return events

    async def locate(model, messages, options, is_expression, aids):
        calls.append((options, aids))
        return changed(await real_locate(model, messages, options, is_expression))

    monkeypatch.setattr(visual_cot, "ask", standing_for(visual_cot.ask))
    monkeypatch.setattr(dialogue, "converse", standing_for(dialogue.converse))
    monkeypatch.setattr(visual_cot, "locate", locate)
    return calls
