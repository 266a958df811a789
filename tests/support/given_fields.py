"""Extraction that finds what a test says, for the tests of what is built around it."""

from viscot.models.engine import Decoding, Message, Picture, Usage
from viscot.pipelines.boxes import Box
from viscot.pipelines.documents.extraction import pipeline
from viscot.pipelines.documents.extraction.assembly import assemble
from viscot.pipelines.documents.extraction.nodes import Group, Leaf
from viscot.pipelines.documents.extraction.results import Extraction, Field
from viscot.pipelines.events import Progress
from viscot.pipelines.grounding import Evidence
from viscot.pipelines.visual_cot import Timings


def printed(value, status="verified", confidence=0.97, page=1):
    evidence = Evidence(Box(10, 20, 30, 40), str(value), "ocr", page=page)
    return Field(value, status, confidence, (evidence,))


def doubted(value):
    return printed(value, "unverified", 0.4)


def found_in(node, data):
    if data is None:
        return {}
    if isinstance(node, Group):
        parts = (found_in(member, data.get(name)) for name, member in node.members.items())
        return {key: value for part in parts for key, value in part.items()}
    if isinstance(node, Leaf):
        return {node: data if isinstance(data, Field) else printed(data)}
    return {node: [found_in(node.item, item) for item in data]}


def giving(monkeypatch, data, warnings=()):
    """`data` may be a function of what the engine says to the first page. A value may be a `Field`.

    Returns the page numbers of each document that was given.
    """
    documents = []

    async def extract(model, document, root, desk):
        documents.append(list(document.numbers))
        page = await document.page(document.numbers[0])
        yield Progress("reading", 1, len(document.numbers))
        messages = [Message.user(Picture(page.image), "Fields?")]
        *_, said = [output async for output in model.engine.generate(messages, Decoding())]
        found = found_in(root, data(said.text) if callable(data) else data)
        for warning in warnings:
            yield warning
        usage, timings = Usage(prompt_tokens=7), Timings(answer=5, total=6)
        yield Extraction(*assemble(root, found, 0.95), tuple(warnings), usage, timings)

    monkeypatch.setattr(pipeline, "extract", extract)
    return documents


def record(**properties):
    """An object's schema. A string stands for that type, and a list for an array."""

    def schema(of):
        if isinstance(of, list):
            return {"type": "array", "items": schema(of[0])}
        if of in ("date", "date-time"):
            return {"type": "string", "format": of}
        return {"type": of} if isinstance(of, str) else of

    return {"type": "object", "properties": {name: schema(of) for name, of in properties.items()}}
